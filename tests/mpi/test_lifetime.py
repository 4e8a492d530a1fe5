"""What a program sees, and what it prints, as it starts and ends. The stories are in lifetime.c."""

import os
import subprocess
import unittest
from collections.abc import Iterator
from pathlib import Path

PREFIX = Path(os.environ["TEST_PREFIX"])
LIFETIME = str(PREFIX / "tests/bin/lifetime")
Result = subprocess.CompletedProcess[str]


def run(*command: str) -> Result:
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


class Lifetime(unittest.TestCase):
    def jobs(self, story: str) -> Iterator[Result]:
        for transport in ("shm", "tcp"):
            minirun = str(PREFIX / "bin/minirun")
            yield run(minirun, "-np", "2", "--transport", transport, LIFETIME, story)

    def assert_one_line(self, result: Result, pattern: str) -> None:
        self.assertNotEqual(result.returncode, 0, result)
        self.assertRegex(result.stderr, rf"\A.*{pattern}.*\n\Z", result)

    def test_a_fatal_error_names_the_rank_the_call_and_the_value(self) -> None:
        for story, pattern in (
            ("bad-rank", "rank 0: MPI_Send: .*rank 9.*MPI_ERR_RANK"),
            ("no-port", "rank 0: MPI_Close_port: .*MPI_ERR_PORT"),
            ("truncated", "rank 1: MPI_Waitall: .*MPI_ERR_TRUNCATE.*rank 0.* 4-byte"),
        ):
            for result in self.jobs(story):
                self.assert_one_line(result, pattern)

    def test_waiting_for_a_finalizing_rank_is_a_deadlock(self) -> None:
        for call in ("MPI_Recv", "MPI_Ssend", "MPI_Probe", "MPI_Sendrecv", "MPI_Waitany"):
            for result in self.jobs(call):
                self.assertEqual(result.returncode, 1, result)
                self.assertRegex(result.stderr, "(?s)deadlock.*rank 0 waits in MPI_Finalize")
                self.assertIn(f"rank 1 waits in {call}", result.stderr)

    def test_the_rank_that_died_is_blamed(self) -> None:
        for result in self.jobs("dies"):
            self.assert_one_line(result, "rank 0 .*code 3")
            self.assertEqual(result.returncode, 3)

    def test_unusual_but_legal_programs(self) -> None:
        for story, output in (
            ("freed-send", "got 7\n"),
            ("buffered-send", "got 7\n"),
            ("profiled", "sends 1\n"),
            ("world-handler", "returned 1\n"),
            ("exit-handler", ""),
        ):
            for result in self.jobs(story):
                self.assertEqual((result.returncode, result.stdout), (0, output), result)

    def test_calls_outside_init_and_finalize(self) -> None:
        self.assert_one_line(run(LIFETIME, "before-init"), "MPI_Comm_rank: .*before MPI_Init")
        self.assert_one_line(run(LIFETIME, "flush-before-init"), "iflush: .*before MPI_Init")
        for story in ("after-finalize", "own-after-finalize"):
            self.assert_one_line(run(LIFETIME, story), "MPI_Barrier: .*after MPI_Finalize")

    def test_abort_without_a_launcher_flushes_and_fails(self) -> None:
        for code, status in ((42, 42), (256, 1), (0, 1)):
            result = run(LIFETIME, "abort", str(code))
            self.assert_one_line(result, f"rank 0: MPI_Abort .* {code}")
            self.assertEqual((result.returncode, result.stdout), (status, "unflushed"))


if __name__ == "__main__":
    unittest.main()
