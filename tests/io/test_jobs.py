"""What a job that uses files prints, and what its trace shows."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["TEST_PREFIX"])


class Jobs(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def minirun(self, *words):
        command = [BUILD / "bin/minirun", *words]
        job = subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, timeout=200, check=False
        )
        self.assertEqual(job.returncode, 0, job.stderr)
        return job

    def errors_of(self, ranks, *case, options=()):
        return self.minirun("-np", ranks, *options, BUILD / "tests/bin/io_test", *case).stderr

    def test_the_checkpoint_restarts_on_other_numbers_of_ranks(self):
        for step, (ranks, transport) in enumerate([(4, "shm"), (6, "tcp"), (1, "shm")], start=1):
            job = self.minirun(
                "-np", str(ranks), "--transport", transport, BUILD / "examples/checkpoint"
            )
            self.assertEqual(job.stdout, f"{ranks} ranks reached step {step}, with 0 wrong cells\n")
        self.assertEqual([file.name for file in self.folder.iterdir()], ["grid.bin"])

    def test_a_failed_write_that_no_handler_hears_of_prints_one_line(self):
        for story in (
            "unchecked_failure",
            "failure_of_a_freed_request",
            "failure_of_a_forgotten_request",
        ):
            self.assertRegex(
                self.errors_of("1", "stories", story),
                r"\A.*cannot write /dev/full: No space left.*MPI_ERR_NO_SPACE.*\n\Z",
            )

    def test_so_does_a_write_after_an_open_that_failed(self):
        self.assertRegex(
            self.errors_of("1", "stories", "unchecked_open"), r"\A.*MPI_FILE_NULL.*\n\Z"
        )

    def test_a_program_that_chose_a_handler_is_left_in_peace(self):
        self.assertEqual(self.errors_of("1", "stories", "handled_failure"), "")

    def test_finalize_completes_a_write_that_is_still_running(self):
        self.errors_of("2", "stories", "forgotten_write")
        self.assertEqual((self.folder / "forgotten").read_bytes(), b"a" * 2**18 + b"b" * 2**18)

    def test_waiting_for_the_disk_is_no_deadlock(self):
        self.assertEqual(self.errors_of("2", "stories", "slow_disk"), "")

    def test_a_trace_shows_file_calls(self):
        self.errors_of("2", "pointers", "ordered_calls_go_by_rank", options=("--trace", "t.json"))
        trace = (self.folder / "t.json").read_text()
        for call in ("File_open", "File_write_ordered", "File_close"):
            self.assertIn(call, trace)


if __name__ == "__main__":
    unittest.main()
