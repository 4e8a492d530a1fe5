"""Jobs that were started apart, and then connect. The checks of each call are in connecting.c."""

import os
import socket
import subprocess
import unittest
import uuid

from jobs import ALONE, PATHS, PREFIX, finish, lines_of, start

CONNECTING = PREFIX / "tests/bin/connecting"


class Connecting(unittest.TestCase):
    def setUp(self) -> None:
        self.service = f"a service / {uuid.uuid4()}"

    def serve(
        self, ranks: int, variables: dict[str, str], story: str = "server"
    ) -> tuple[subprocess.Popen[str], str]:
        server = start(ranks, [CONNECTING, story, self.service], variables)
        self.addCleanup(server.kill)
        assert server.stdout is not None
        return server, server.stdout.readline()

    def test_the_name_of_a_port_is_enough(self) -> None:
        for variables in PATHS:
            server, port = self.serve(2, variables)
            lines_of(start(3, [CONNECTING, "client", port], variables))
            lines_of(server)

    def test_a_caller_from_another_network_uses_tcp(self) -> None:
        server, port = self.serve(ALONE, {})
        prefix, key, _network, address = port.split("/")
        number, hosts = address.split(",", 1)
        damaged = f"{prefix}/{key}/0/{int(number) + 65536},{hosts}"
        self.assertIn("damaged", finish(start(ALONE, [CONNECTING, "client", damaged])).stderr)
        lines_of(start(2, [CONNECTING, "client", f"{prefix}/{key}/0/{address}"]))
        lines_of(server)

    def test_names_need_no_server_and_a_job_finds_its_own_first(self) -> None:
        for server_ranks, client_ranks in ((ALONE, 1), (2, ALONE)):
            server, _port = self.serve(server_ranks, {})
            lines_of(start(client_ranks, [CONNECTING, "same_name", self.service]))
            lines_of(start(client_ranks, [CONNECTING, "look_up", self.service]))
            lines_of(server)

    def test_a_name_ends_with_its_job(self) -> None:
        server, _port = self.serve(ALONE, {})
        server.kill()
        finish(server)
        result = finish(start(ALONE, [CONNECTING, "look_up", self.service]))
        self.assertIn("nobody has published", result.stderr)

    def test_a_server_that_awaits_any_source_hears_of_its_client_s_death(self) -> None:
        for variables in (*PATHS[:2], PATHS[1] | {"MINIMPI_FAULT_TOLERANT": "true"}):
            server, port = self.serve(2, variables, "deserted_server")
            client = start(3, [CONNECTING, "idle_client", port], variables)
            self.addCleanup(client.kill)
            assert server.stdout is not None
            for _rank in range(2):
                self.assertEqual(server.stdout.readline(), "accepted\n")
            client.terminate()
            finish(client)
            result = finish(server)
            self.assertEqual(result.returncode, 0, result.stderr)

    def test_a_server_that_awaits_any_source_hears_that_its_client_has_left(self) -> None:
        for variables in PATHS:
            server, port = self.serve(3, variables, "forgotten_server")
            lines_of(start(3, [CONNECTING, "brief_client", port], variables))
            lines_of(server)

    def test_a_root_at_a_port_hears_of_a_revocation_or_a_death(self) -> None:
        options = ("--fault-tolerant", "--set", "log.level=off")
        for variables in PATHS[:2]:
            lines_of(start(2, [*options, CONNECTING, "interrupted_root"], variables))

    def test_jobs_that_disagree_on_settings_both_fail(self) -> None:
        server, port = self.serve(1, {})
        client = start(1, ["--check", CONNECTING, "client", port])
        self.assertIn("this one has changed: check=true; the other: none", finish(client).stderr)
        self.assertIn("this one has changed: none; the other: check=true", finish(server).stderr)

    def test_two_processes_join_through_their_socket(self) -> None:
        jobs = []
        for end in socket.socketpair():
            with end:
                number = end.fileno()
                jobs.append(start(ALONE, [CONNECTING, "join", str(number)], {}, [number]))
        for job in jobs:
            lines_of(job)

    @unittest.skipIf(os.environ.get("TEST_SANITIZE"), "UBSan's type checks need free descriptors")
    def test_a_port_outlasts_a_shortage_of_descriptors(self) -> None:
        lines_of(start(2, [CONNECTING, "shortage"]))

    def test_mistakes_are_errors(self) -> None:
        lines_of(start(2, [CONNECTING, "mistakes", self.service]))


if __name__ == "__main__":
    unittest.main()
