"""MPI_Comm_spawn, with and without minirun. The checks of each call are in spawning.c."""

import os
import signal
import tempfile
import time
import unittest
from pathlib import Path

from jobs import ALONE, LIMIT, PATHS, PREFIX, finish, lines_of, start

SPAWNING = PREFIX / "tests/bin/spawning"
PRETEND_SSH = ("--launch-agent", str(Path(__file__).parent.parent / "launcher/pretend_ssh.sh"))
KILLED = 128 + signal.SIGKILL


class Spawning(unittest.TestCase):
    def new_path(self) -> str:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        return f"{folder.name}/file"

    def test_parents_and_children_talk(self) -> None:
        for variables in PATHS:
            for ranks in (ALONE, 2):
                lines_of(start(ranks, [SPAWNING, "talk"], variables))

    def test_checking_and_tracing_allow_for_other_jobs(self) -> None:
        lines_of(start(2, ["--check", "--set", "log.level=off", SPAWNING, "talk"]))
        traced = finish(start(2, ["--trace", self.new_path() + ".json", SPAWNING, "talk"]))
        self.assertEqual(traced.returncode, 0, traced.stderr)

    def test_jobs_on_pretend_networks_talk(self) -> None:
        for options in ("--network", "gigabit"), ("--shuffle", "3"):
            lines_of(start(2, [*options, "--set", "network.patience=1000", SPAWNING, "talk"]))

    def test_jobs_with_a_common_parent_connect(self) -> None:
        for variables in PATHS:
            lines_of(start(1, [SPAWNING, "siblings"], variables))

    def test_children_spawn_too_and_their_output_is_tagged(self) -> None:
        self.assertEqual(
            lines_of(start(1, ["--tag-output", SPAWNING, "generations"])),
            ["[0] generation 0", "[job 1] [0] generation 1", "[job 1] [job 1] [0] generation 2"],
        )

    def test_each_program_has_its_arguments_folder_and_variables(self) -> None:
        self.assertEqual(
            lines_of(start(2, ["./" + os.path.relpath(SPAWNING), "several_programs"])),
            [
                f"0: program 0 [:] in {Path.cwd()}, -",
                "1: program 1 [$x 'y'] in /, a=b c",
                "2: program 1 [$x 'y'] in /, a=b c",
            ],
        )

    @unittest.skipIf(os.environ.get("TEST_SANITIZE"), "a sanitizer must be the first library")
    def test_a_lone_parent_finds_minirun_from_another_folder(self) -> None:
        library = "./" + os.path.relpath(PREFIX / "lib/libmpi_abi.so.1")
        lines_of(start(ALONE, [SPAWNING, "moved"], {"LD_PRELOAD": library}))

    def test_the_universe_is_the_slots_or_the_cpus(self) -> None:
        self.assertEqual(lines_of(start(1, ["-H", "localhost:5", SPAWNING, "universe"])), ["5"])
        self.assertEqual(lines_of(start(3, ["-H", "localhost:2", SPAWNING, "universe"])), ["3"] * 3)
        alone = lines_of(start(ALONE, [SPAWNING, "universe"]))
        self.assertEqual(alone, lines_of(start(1, [SPAWNING, "universe"])))
        self.assertIn(int(alone[0]), range(1, len(os.sched_getaffinity(0)) + 1))

    def test_children_take_the_next_slots_or_the_hosts_that_are_named(self) -> None:
        options = (*PRETEND_SSH, "-H", "a:3,b:3", SPAWNING, "placement")
        self.assertEqual(
            lines_of(start(2, options)), ["child 0 on a", "child 1 on b", "child 2 on b"]
        )
        self.assertEqual(
            lines_of(start(2, [*options, "c:2,a"])),
            ["child 0 on c", "child 1 on c", "child 2 on a"],
        )

    def test_a_program_that_cannot_start_is_an_error_for_all_parents(self) -> None:
        for ranks in (ALONE, 2):
            text = "\n".join(lines_of(start(ranks, [SPAWNING, "cannot_start"])))
            for cause in ("no-such-program", "without calling MPI_Init", "exited with"):
                self.assertEqual(text.count(cause), max(ranks, 1), text)

    def fails(self, ranks: int, how: str, code: int, text: str, *options: str) -> None:
        result = finish(start(ranks, [*options, SPAWNING, "failure", how]))
        self.assertEqual(result.returncode, code, result.stderr)
        self.assertIn(text, result.stderr)
        deadline = time.monotonic() + LIMIT
        for line in result.stdout.splitlines():
            while is_running(int(line.removeprefix("pid "))):
                self.assertLess(time.monotonic(), deadline)
                time.sleep(0.01)

    def test_a_child_that_fails_ends_all(self) -> None:
        for ranks in (ALONE, 1):
            self.fails(ranks, "killed", KILLED, "spawned job 1: rank 1 was killed")
            self.fails(ranks, "aborts", 7, "spawned job 1: rank 1: MPI_Abort")

    def test_a_lone_parent_reports_its_children_s_deadlock(self) -> None:
        result = finish(start(ALONE, [SPAWNING, "deadlock"]))
        self.assertRegex(result.stderr, "spawned job 1: deadlock.*\n  rank.* in MPI_Recv")

    def test_waiting_for_any_of_a_group_that_has_left_is_an_error(self) -> None:
        for variables in PATHS:
            for ranks, leaving in (ALONE, "children"), (3, "children"), (3, "parents"):
                lines_of(start(ranks, [SPAWNING, "forgetful", leaving], variables))
            lines_of(start(ALONE, [SPAWNING, "forgetful_merged"], variables))

    def test_a_wait_for_any_source_lasts_as_long_as_another_thread(self) -> None:
        for variables in (*PATHS, {"MINIMPI_PROGRESS_THREAD": "true"}):
            lines_of(start(ALONE, [SPAWNING, "forgetful_thread"], variables))

    def test_children_that_have_left_are_not_taken_for_dead(self) -> None:
        for variables in PATHS:
            lines_of(start(3, [SPAWNING, "straggler", self.new_path()], variables))

    def test_sends_to_children_that_have_left_can_be_cancelled(self) -> None:
        for variables in PATHS:
            lines_of(start(3, [SPAWNING, "cancelled_sends", self.new_path()], variables))

    def test_a_deadlock_that_spans_jobs_is_reported(self) -> None:
        for job in [start(2, [SPAWNING, "family_waits"], variables) for variables in PATHS[:2]]:
            result = finish(job)
            self.assertEqual(result.returncode, 1)
            for line in (
                "minirun: deadlock: every rank of every job is waiting",
                "\n  rank 1 waits in MPI_Recv(source 0 of another job, tag 1, ",
                "\n  spawned job 1: rank 0 waits in MPI_Recv(source 0 of another job, tag 2, ",
                "\n  spawned job 1: spawned job 1: rank 0 waits in MPI_Recv(source any, tag 3, ",
            ):
                self.assertIn(line, result.stderr)

    def test_a_slow_descendant_is_no_deadlock(self) -> None:
        for job in [start(1, [SPAWNING, "family_waits", "slow"], each) for each in PATHS[:2]]:
            lines_of(job)

    def test_parents_that_are_left_waiting_for_each_other_are_reported(self) -> None:
        for job in [start(3, [SPAWNING, "deserted_parents"], each) for each in PATHS[:2]]:
            self.assertRegex(finish(job).stderr, "deadlock: every rank.*\n  rank 0 .* MPI_Recv")

    def test_descendants_get_the_settings_that_were_written_through_mpi_t(self) -> None:
        for ranks, options in (ALONE, ()), (1, ("--set", "shm.eager_limit=99")):
            lines_of(start(ranks, [*options, SPAWNING, "inherited_setting", "1234"]))

    def test_a_parent_that_fails_ends_all(self) -> None:
        self.fails(ALONE, "parent", -signal.SIGKILL, "")
        self.fails(1, "parent", KILLED, "minirun: rank 0 was killed")

    def test_an_interrupt_ends_all(self) -> None:
        job = start(1, [SPAWNING, "failure", "nobody"])
        assert job.stdout is not None
        pids = [int(job.stdout.readline().removeprefix("pid ")) for _ in range(3)]
        job.send_signal(signal.SIGTERM)
        self.assertEqual(finish(job).returncode, 128 + signal.SIGTERM)
        self.assertFalse(any(map(is_running, pids)))

    def test_the_job_waits_for_children_that_outlive_their_parents(self) -> None:
        for ranks in (ALONE, 1):
            result = finish(start(ranks, [SPAWNING, "outliving", self.new_path()]))
            self.assertEqual((result.returncode, result.stdout), (5, "the child is still here\n"))

    def test_a_parent_that_computes_is_helped(self) -> None:
        for variables in PATHS[:2]:
            lines_of(start(ALONE, [SPAWNING, "busy_parent", self.new_path()], variables))

    def test_threads_spawn_at_once(self) -> None:
        for ranks in (ALONE, 1):
            lines_of(start(ranks, [SPAWNING, "threads"]))

    def test_rounds_leak_nothing(self) -> None:
        for ranks, variables in ((ALONE, PATHS[0]), (2, PATHS[1])):
            lines_of(start(ranks, [SPAWNING, "rounds", "20"], variables))

    def test_the_example_solver_replaces_its_dead(self) -> None:
        for variables in PATHS:
            result = finish(start(4, ["--fault-tolerant", PREFIX / "examples/respawn"], variables))
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertEqual(result.stderr.count("the others go on"), 3, result.stderr)
            self.assertIn("the same as on one rank", result.stdout)


def is_running(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


if __name__ == "__main__":
    unittest.main()
