"""Joining through PMI: with a strict stand-in server, and with Hydra where it is installed."""

import collections
import shutil
import socket
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor

from support import DEADLINE, PREFIX, SCENARIO, Case, Job, Word, hello_from


class Server:
    """Like Slurm, it takes each request from one read of at most 1,024 bytes."""

    def __init__(self, size: int) -> None:
        self.barrier = threading.Barrier(size, timeout=DEADLINE)
        self.store: dict[str, str] = {}
        self.bytes_to: collections.Counter[socket.socket] = collections.Counter()

    def serve(self, connection: socket.socket) -> str:
        """Returns the last request."""
        request = ""
        with connection:
            while data := connection.recv(1024):
                [request] = data.decode().splitlines()
                fields = dict(word.split("=", 1) for word in request.split())
                if fields["cmd"] != "abort":
                    reply = f"cmd={self.answer(fields)}\n".encode()
                    self.bytes_to[connection] += len(reply)
                    connection.sendall(reply)
        return request

    def answer(self, fields: dict[str, str]) -> str:
        match fields["cmd"]:
            case "init":
                return "response_to_init rc=0 pmi_version=1 pmi_subversion=1"
            case "get_my_kvsname":
                return "my_kvsname rc=0 kvsname=7.0"
            case "put":
                self.store[fields["key"]] = fields["value"]
                return "put_result rc=0"
            case "get":
                return f"get_result rc=0 value={self.store[fields['key']]}"
            case "barrier_in":
                self.barrier.wait()
                return "barrier_out rc=0"
        return "finalize_ack rc=0"


class StandIn(Case):
    def start_rank(self, rank: int, size: int, *words: Word) -> tuple[Job, socket.socket]:
        ours, theirs = socket.socketpair()
        with theirs:
            env = {"PMI_FD": str(theirs.fileno()), "PMI_RANK": str(rank), "PMI_SIZE": str(size)}
            return self.spawn(SCENARIO, *words, env=env, pass_fds=(theirs.fileno(),)), ours

    def run_job(self, size: int, *words: Word) -> tuple[list[str], list[str]]:
        """Returns the output, and each rank's last request."""
        jobs, connections = zip(
            *(self.start_rank(r, size, *words) for r in range(size)), strict=True
        )
        server = Server(size)
        with ThreadPoolExecutor(size) as pool:
            requests = list(pool.map(server.serve, connections))
        self.bytes_to_last_rank = server.bytes_to[connections[-1]]
        return sorted(line for job in jobs for line in job.finish().lines), requests

    def test_ranks_join_and_finalize(self) -> None:
        self.assertEqual(self.run_job(3, "hello"), (hello_from(3), ["cmd=finalize"] * 3))

    def test_what_a_rank_receives_does_not_grow_with_the_job(self) -> None:
        received = []
        for size in (2, 24):
            self.assertEqual(self.run_job(size, "hello")[0], hello_from(size))
            received.append(self.bytes_to_last_rank)
        self.assertEqual(received[0], received[1])

    def test_a_rank_calls_the_port_that_it_is_given(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.settimeout(DEADLINE)
            env = {"PMI_PORT": f"127.0.0.1:{listener.getsockname()[1]}", "PMI_ID": "7"}
            job = self.spawn(SCENARIO, "hello", env=env)
            connection, _ = listener.accept()
        self.assertEqual(connection.recv(1024), b"cmd=initack pmiid=7\n")
        connection.sendall(b"cmd=initack\ncmd=set size=1\ncmd=set rank=0\ncmd=set debug=0\n")
        self.assertEqual(Server(1).serve(connection), "cmd=finalize")
        self.assert_prints(job.finish(), hello_from(1))

    def test_a_limit_holds_while_the_server_is_silent(self) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            env = {"PMI_FD": str(theirs.fileno()), "PMI_RANK": "0", "PMI_SIZE": "2"}
            member = PREFIX / "tests/bin/impatient_member"
            job = self.spawn(member, 50, env=env, pass_fds=(theirs.fileno(),))
            self.assertIn("did not come in time", job.finish().out)

    def test_a_child_of_a_rank_runs_alone(self) -> None:
        self.assertEqual(self.run_job(2, "system", f"'{SCENARIO}' hello")[0], hello_from(1))

    def test_abort_is_passed_on_and_never_as_success(self) -> None:
        self.assertEqual(self.run_job(1, "leave", "abort", 42)[1], ["cmd=abort exitcode=42"])
        self.assertEqual(self.run_job(1, "leave", "abort", 256)[1], ["cmd=abort exitcode=1"])

    def test_a_bad_server_is_named(self) -> None:
        for reply, complaint in (
            (b"", "hung up"),
            (b"cmd=response_to_init rc=-1\n", "reports error -1"),
            (b"x" * 5000, "too long"),
        ):
            job, connection = self.start_rank(0, 2, "hello")
            with connection:
                connection.recv(1024)
                connection.sendall(reply)
            self.assertIn(complaint, job.finish().err)

    def test_a_closed_descriptor_does_not_make_a_lone_rank(self) -> None:
        env = {"PMI_FD": "99", "PMI_RANK": "1", "PMI_SIZE": "4"}
        result = self.spawn(SCENARIO, "hello", env=env).finish()
        self.assertIn("PMI_FD=99 is not an open socket", result.err)
        self.assertEqual(result.out, "")


@unittest.skipUnless(shutil.which("mpiexec.hydra"), "needs MPICH's mpiexec.hydra")
class Hydra(Case):
    def test_ranks_join(self) -> None:
        result = self.spawn("mpiexec.hydra", "-n", 4, SCENARIO, "hello").finish()
        self.assert_prints(result, hello_from(4))

    def test_ranks_join_through_a_port_and_fetch_addresses(self) -> None:
        hydra = ("mpiexec.hydra", "-pmi-port", "-n", 4, SCENARIO)
        result = self.spawn(*hydra, "hello", env={"MINIMPI_TRANSPORT": "tcp"}).finish()
        self.assert_prints(result, hello_from(4))
        self.assert_prints(
            self.spawn(*hydra, "system", f"{SCENARIO} hello").finish(), hello_from(1)
        )

    def test_abort_sets_the_exit_code(self) -> None:
        result = self.spawn("mpiexec.hydra", "-n", 1, SCENARIO, "leave", "abort", 42).finish()
        self.assertEqual(result.code, 42)


if __name__ == "__main__":
    unittest.main()
