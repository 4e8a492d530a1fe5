"""How jobs with windows end when a rank dies or the program is wrong, and what traces show."""

import json
import os
import subprocess
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path(os.environ.get("TEST_PREFIX", Path(__file__).resolve().parents[2] / "build"))
PATHS = [("shm", "allocated"), ("shm", "created"), ("tcp", "created")]


def minirun(options, story, transport, flavor):
    words = [BUILD / "bin/minirun", "--timeout", "30", "--transport", transport, *options.split()]
    words += [BUILD / "tests/bin/window_stories", story, flavor]
    return subprocess.run(words, capture_output=True, text=True, timeout=200, check=False)


class Stories(unittest.TestCase):
    def expect(self, options, story, code, *patterns):
        with ThreadPoolExecutor() as pool:
            results = pool.map(lambda path: minirun(options, story, *path), PATHS)
        for path, result in zip(PATHS, results, strict=True):
            with self.subTest(story=story, path=path):
                output = result.stdout + result.stderr
                self.assertEqual(result.returncode, code, output)
                for pattern in patterns:
                    self.assertRegex(output, pattern)

    def test_a_death_is_an_error_and_not_a_hang(self):
        for victim in ("target", "holder", "sharer", "origin", "at-fence"):
            self.expect("-np 3", f"dead-{victim}", 1, "told of the death")

    def test_a_deadlock_names_locks_and_epochs(self):
        self.expect(
            "-np 2",
            "crossed-locks",
            1,
            "deadlock",
            "rank 0 holds the exclusive lock of rank 0, on window table",
            "rank 0 has its lock wanted by rank 1 and held by rank 0, on window table",
            "rank 1 has asked for the lock of rank 0, on window table",
        )
        self.expect(
            "-np 2",
            "no-start",
            1,
            "rank 0 waits in MPI_Win_wait",
            "rank 0 has posted to rank 1, of which 1 did not complete, on window table",
            "rank 1 waits in MPI_Win_free",
        )

    def test_misuse_is_fatal_by_default(self):
        self.expect("-np 1", "no-epoch", 50, "MPI_Put: no epoch is open.*MPI_ERR_RMA_SYNC")

    def test_check_finds_what_runs_without_it(self):
        for story, code, pattern in (
            ("other-type", 3, "the origin's buffer is 1 MPI_INT, and the target's 1 MPI_FLOAT"),
            ("other-assertion", 22, "only one of ranks 0 and 1 asserts MPI_MODE_NOPRECEDE"),
            ("left-locked", 1, "still holds the exclusive lock of rank 1(.|\n)*never freed window"),
        ):
            self.expect("-np 2", story, 0)
            self.expect("-np 2 --check", story, code, pattern)
        self.expect("-np 2 --check", "locked-put", 0)

    def test_a_trace_shows_the_calls_and_the_window_of_a_request(self):
        with tempfile.TemporaryDirectory() as folder:
            trace = Path(folder) / "run.json"
            # A helper thread that runs in mid-epoch would send the lock by itself.
            options = f"-np 2 --set progress.help=false --trace {trace}"
            result = minirun(options, "locked-put", "tcp", "created")
            self.assertEqual(result.returncode, 0, result.stderr)
            events = json.loads(trace.read_text())["traceEvents"]
        calls = {e["name"]: e["args"] for e in events if e["ph"] == "X" and e["tid"] == 0}
        self.assertEqual(calls["MPI_Put"]["window"], "window table, at rank 1")
        self.assertRegex(calls["MPI_Win_lock"]["window"], "^exclusive lock of window table")
        requests = [
            event for event in events if "window table" in str(event) and event["ph"] == "s"
        ]
        # For each of the two epochs, one request and its reply.
        self.assertEqual(len(requests), 4, requests)


if __name__ == "__main__":
    unittest.main()
