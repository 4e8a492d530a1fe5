"""How jobs end. Job.finish() also checks that no process is left."""

import contextlib
import functools
import os
import signal
import socket
import unittest
from collections.abc import Callable

from support import (
    MINIRUN,
    PRETEND_SSH,
    SCENARIO,
    Case,
    Job,
    Result,
    read_proc,
    tcp_listeners,
    variable_of,
    wait_until,
)

# Goes on after its program, so that the program is a grandchild.
WRAPPER = ("sh", "-c", '"$@"; exit $?', "sh")


def is_in_state(pid: int, letter: str) -> bool:
    return f") {letter} ".encode() in read_proc(pid, "stat")


def has_ended(pid: int) -> bool:
    return not read_proc(pid, "environ")


class Aborts(Case):
    """On one host, where the ranks get their signals in order."""

    def test_an_abort_causes_no_errors_in_the_other_ranks(self) -> None:
        for transport in ("auto", "tcp"):
            result = self.minirun("-np", 3, "--transport", transport, SCENARIO, "leave", "abort", 7)
            self.assert_fails(result, 7, "rank 2: MPI_Abort")
            self.assertNotRegex(result.err, "rank [01]")


class Failures(Case):
    def test_the_first_failure_is_named_and_sets_the_code(self) -> None:
        for how, number, code, cause in (
            ("exit", 3, 3, "exited with code 3"),
            ("exit", 0, 1, "exited without calling MPI_Finalize"),
            ("abort", 42, 42, "MPI_Abort"),
            ("abort", 256, 1, "MPI_Abort"),
            ("abort", 0, 1, "MPI_Abort"),
            ("signal", int(signal.SIGSEGV), 139, "was killed by SIGSEGV"),
        ):
            for transport in ("auto", "tcp"):
                with self.subTest(how=how, number=number, transport=transport):
                    words = ("--transport", transport, SCENARIO, "leave", how, number)
                    self.assert_fails(self.minirun("-np", 3, *words), code, f"rank 2[^(]*{cause}")

    def test_waiting_for_a_rank_that_is_finalizing_fails(self) -> None:
        result = self.minirun("-np", 2, SCENARIO, "leave", "finalize", 0)
        self.assertRegex(result.err, r"deadlock.*\n.*rank 0.*MPI_Recv.*\n.*rank 1.*MPI_Finalize")
        self.assertNotEqual(result.code, 0)

    def test_a_rank_killed_before_first_contact_is_blamed(self) -> None:
        go = self.folder / "go"
        slow_to_tell = ("sh", "-c", '"$@"; exec sleep 600', "sh")
        job = self.start("-np", 2, "--transport", "tcp", *slow_to_tell, SCENARIO, "late", go)
        os.kill(job.ready(2)[1], signal.SIGKILL)
        go.touch()
        self.assertRegex(
            job.finish().err, r"minirun: rank 1[^(]* ended without calling MPI_Finalize"
        )

    def test_a_rank_that_never_joins_fails_the_job(self) -> None:
        result = self.minirun("-np", 1, "true", ":", "-np", 1, SCENARIO, "hello")
        self.assert_fails(result, 1, "rank 0.* without calling MPI_Init, where rank 1")

    def test_a_death_behind_a_lingering_wrapper_fails_the_job(self) -> None:
        line = '"$0" leave exit 3; sleep 600'
        result = self.minirun("-np", 2, "sh", "-c", line, SCENARIO)
        self.assert_fails(result, 1, "rank 1[^(]* ended without calling MPI_Finalize")

    def test_a_rank_that_fails_after_finalizing_leaves_the_others_running(self) -> None:
        # Rank 0 outlasts the time in which a failure would have ended it.
        line = '"$0" churn 1; [ $MINIRUN_RANK = 0 ] || exit 3; sleep 1.5; echo results'
        result = self.minirun("-np", 2, "sh", "-c", line, SCENARIO)
        self.assert_fails(result, 3, "rank 1[^(]* exited with code 3")
        self.assertEqual(result.out, "results\n")

    def test_timeout(self) -> None:
        result = self.minirun("-np", 2, "sleep", 600, env={"MPIEXEC_TIMEOUT": "1"})
        self.assertEqual(result.err.splitlines()[0], "minirun: timed out after 1 s")
        self.assertEqual(result.code, 124)

    def test_a_rank_may_fork(self) -> None:
        # A leak checker cannot see the threads that a forked child has lost.
        result = self.minirun("-np", 2, SCENARIO, "fork", env={"ASAN_OPTIONS": "detect_leaks=0"})
        self.assert_prints(result, [])

    def start_stubborn_job(self) -> Job:
        """Ranks in and outside MPI, one deaf to SIGTERM behind a wrapper, and a daemon."""
        hold = (SCENARIO, "hold", self.folder / "never")
        deaf = ("sh", "-c", 'trap "" TERM; (setsid sleep 600 &); "$@"; sleep 600', "sh")
        job = self.start("-n", 2, *hold, ":", "-n", 1, *WRAPPER, *hold, ":", "-n", 1, *deaf, *hold)
        job.ready(4)
        return job

    def test_nothing_outlives_a_launcher_that_is_asked_to_end(self) -> None:
        numbers = (signal.SIGINT, signal.SIGTERM)
        jobs = [self.start_stubborn_job() for _ in numbers]
        for job, number in zip(jobs, numbers, strict=True):
            job.process.send_signal(number)
        for job, number in zip(jobs, numbers, strict=True):
            job.process.wait()
            self.assertEqual(job.processes(), [])
            result = job.finish()
            self.assertEqual(result.code, 128 + number)
            self.assertRegex(result.err, rf"minirun: ended by {number.name}\n(  .*\n)*\Z")

    def test_nothing_outlives_a_launcher_that_is_killed(self) -> None:
        for kill in (os.kill, os.killpg):
            job = self.start_stubborn_job()
            kill(job.process.pid, signal.SIGKILL)
            self.assertEqual(job.finish().code, -signal.SIGKILL)

    def test_nothing_outlives_an_agent_or_its_keeper(self) -> None:
        for name in ("minirun-agent", "minirun-reaper"):
            job = self.start_stubborn_job()
            os.kill(job.processes(name)[0], signal.SIGKILL)
            result = job.finish()
            self.assertRegex(result.err, r"minirun: lost host \S+ \(ranks [-,\d]+\)")
            self.assertEqual(result.code, 1)

    def test_ranks_end_themselves_when_all_guardians_are_killed(self) -> None:
        job = self.start("-np", 2, *WRAPPER, SCENARIO, "hold", self.folder / "never")
        job.ready(2)
        guardians = [p for p in job.processes() if read_proc(p, "comm").startswith(b"minirun")]
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in guardians:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, number)
        self.assertEqual(job.finish().code, -signal.SIGKILL)

    def checkpoint(self, end: Callable[[Job], None]) -> None:
        """The ranks take longer than the usual grace."""
        line = "trap 'sleep 2.5; echo saved; exit' TERM; echo ready $PMI_RANK $$; sleep 600 & wait"
        job = self.start("-np", 2, "--set", "launch.grace=100", "bash", "-c", line)
        job.ready(2)
        wait_until(lambda: len(job.processes("sleep")) == 2, "the ranks to sleep")
        end(job)
        result = job.finish()
        self.assertEqual((result.code, result.lines), (128 + signal.SIGTERM, ["saved"] * 2))

    def test_signals_reach_the_ranks(self) -> None:
        traps = "trap 'echo usr1' USR1; trap 'echo term; exit' TERM"
        line = f"{traps}; echo ready $PMI_RANK $$; while :; do sleep 0.02; done"
        job = self.start("-np", 1, "sh", "-c", line)
        job.ready(1)
        job.process.send_signal(signal.SIGUSR1)
        self.assertEqual(job.stdout.readline(), b"usr1\n")
        job.process.terminate()
        self.assertEqual(job.finish().out, "term\n")


class RemoteFailures(Failures):
    placement = (*PRETEND_SSH, "-H", "a,b")

    def test_suspending_minirun_suspends_remote_ranks(self) -> None:
        job = self.start("-np", 2, SCENARIO, "hold", self.folder / "go")
        pids = [*job.ready(2).values(), job.process.pid]
        job.process.send_signal(signal.SIGTSTP)
        wait_until(lambda: all(is_in_state(pid, "T") for pid in pids), "all to stop")
        (self.folder / "go").touch()
        job.process.send_signal(signal.SIGCONT)
        self.assert_prints(job.finish(), [])

    def test_a_death_that_is_heard_of_late_is_still_blamed(self) -> None:
        hold = (SCENARIO, "hold", self.folder / "never")
        lingering = ("sh", "-c", '"$@"; exec sleep 600', "sh")
        for wrapper, code, how in (
            ((), 137, "was killed by SIGKILL"),
            (lingering, 1, "ended with"),
        ):
            job = self.start("-np", 3, *wrapper, *hold)
            pids = job.ready(3)
            host = variable_of(pids[1], "HOSTNAME")
            agents = job.processes("minirun-agent")
            [agent] = [pid for pid in agents if variable_of(pid, "HOSTNAME") == host]
            os.kill(agent, signal.SIGSTOP)
            os.kill(pids[1], signal.SIGKILL)
            # Rank 0 is outside MPI, so only minirun ends it.
            wait_until(functools.partial(has_ended, pids[0]), "minirun to end the job")
            os.kill(agent, signal.SIGCONT)
            self.assertRegex((result := job.finish()).err, f"minirun: rank 1 on b {how}")
            self.assertEqual(result.code, code)

    def test_ranks_get_their_grace(self) -> None:
        self.checkpoint(lambda job: job.process.terminate())

    def test_ranks_get_their_grace_when_a_batch_system_ends_an_agent(self) -> None:
        self.checkpoint(lambda job: os.kill(job.processes("minirun-agent")[0], signal.SIGTERM))


class ProcessGroups(Case):
    def test_a_stopped_neighbour_is_left_alone(self) -> None:
        line = 'sleep 600 & echo ready 0 $!; read go; "$0" -np 2 true; echo $?; read go'
        job = self.spawn("sh", "-c", line, MINIRUN)
        neighbour = job.ready(1)[0]
        os.kill(neighbour, signal.SIGSTOP)
        wait_until(lambda: is_in_state(neighbour, "T"), "the neighbour to stop")
        assert job.process.stdin
        job.process.stdin.write(b"go\n")
        self.assertEqual(job.stdout.readline(), b"0\n")
        self.assertTrue(is_in_state(neighbour, "T"))

    def end_unseen(self, end: Callable[[int, int], None]) -> Result:
        """The job is over before minirun sees any of it. `end` gets its pid and the rank's."""
        job = self.start("-np", 1, "sh", "-c", "echo ready 0 $$; exec sleep 600")
        rank = job.ready(1)[0]
        [reaper] = job.processes("minirun-reaper")
        job.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: is_in_state(job.process.pid, "T"), "minirun to stop")
        end(job.process.pid, rank)
        wait_until(lambda: is_in_state(reaper, "Z"), "the reaper to exit")
        job.process.send_signal(signal.SIGCONT)
        return job.finish()

    def test_a_rank_that_alone_is_interrupted_is_blamed(self) -> None:
        result = self.end_unseen(lambda _, rank: os.kill(rank, signal.SIGINT))
        self.assert_fails(result, 128 + signal.SIGINT, "rank 0 was killed by SIGINT")

    def test_a_signal_to_the_whole_group_is_no_fault_of_a_rank(self) -> None:
        result = self.end_unseen(lambda group, _: os.killpg(group, signal.SIGTERM))
        self.assert_fails(result, 128 + signal.SIGTERM, "ended by SIGTERM")

    def test_ranks_have_their_last_words_after_a_signal_to_the_whole_group(self) -> None:
        line = "trap 'echo term; exit' TERM; echo ready 0 $$; read never"
        job = self.start("-np", 1, "sh", "-c", line)
        job.ready(1)
        os.killpg(job.process.pid, signal.SIGTERM)
        self.assertEqual(job.stdout.readline(), b"term\n")
        self.assert_fails(job.finish(), 128 + signal.SIGTERM, "ended by SIGTERM")


class Strangers(Case):
    def call_in_vain(self, family: socket.AddressFamily, address: str | tuple[str, int]) -> None:
        """One hangs up, one speaks HTTP, one stalls, and many stay silent."""
        for greeting in [None, b"GET / HTTP/1.0\r\n\r\n" * 9, b"m"] + [b""] * 300:
            caller = socket.socket(family)
            self.addCleanup(caller.close)
            caller.connect(address)
            if greeting is None:
                caller.close()
            elif greeting:
                caller.sendall(greeting)

    def test_stray_callers_do_not_keep_ranks_from_each_other(self) -> None:
        go = self.folder / "go"
        limited = ("sh", "-c", 'ulimit -n 256; exec "$@"', "sh", SCENARIO)
        job = self.start("-np", 2, "--transport", "tcp", *limited, "late", go)
        for pid in job.ready(2).values():
            [(_, port)] = tcp_listeners(pid)
            self.call_in_vain(socket.AF_INET, ("127.0.0.1", port))
        go.touch()
        self.assert_prints(job.finish(), [])

    def test_a_one_host_job_listens_no_wider_than_it_must(self) -> None:
        loopback = {"0100007F", "00000000000000000000000001000000"}
        for transport, allowed in (("shm", set[str]()), ("tcp", loopback)):
            go = self.folder / transport
            job = self.start("-np", 2, "--transport", transport, SCENARIO, "hold", go)
            secret = variable_of(job.ready(2)[0], "MINIRUN_SECRET")
            for pid in job.processes():
                self.assertFalse(dict(tcp_listeners(pid)).keys() - allowed)
                self.assertNotIn(secret.encode(), read_proc(pid, "cmdline"))
            go.touch()
            self.assert_prints(job.finish(), [])

    def test_stray_callers_do_not_keep_a_rank_from_its_agent(self) -> None:
        line = 'echo ready $PMI_RANK $$; read go; exec "$0" hello'
        # Fewer descriptors than there will be silent callers.
        limited = ("sh", "-c", 'ulimit -n 128; exec "$@"', "sh", MINIRUN)
        job = self.spawn(*limited, "-np", 1, "sh", "-c", line, SCENARIO)
        rank = job.ready(1)[0]
        name = variable_of(rank, "MINIRUN_SOCKET")
        self.call_in_vain(socket.AF_UNIX, f"\0{name}")
        wrong = {"SOCKET": name, "SECRET": "0" * 64, "RANK": "0", "SIZE": "1"}
        impostor = self.spawn(SCENARIO, "hello", env={f"MINIRUN_{k}": v for k, v in wrong.items()})
        self.assertIn("refused", impostor.finish().err)
        self.assert_prints(job.finish(b"go\n"), ["rank 0 of 1"])


if __name__ == "__main__":
    unittest.main()
