"""What a rank holds and maps on a crowded host, and what happens when a limit is lower."""

import os
import subprocess
import unittest
from pathlib import Path

BUILD = Path(os.environ.get("TEST_PREFIX", Path(__file__).resolve().parents[2] / "build"))


def run(ranks, way, *options, before="true"):
    job = [BUILD / "bin/minirun", "-np", str(ranks), *options, BUILD / "tests/bin/footprint", way]
    return subprocess.run(
        ["bash", "-c", f'{before} && exec "$@"', "-", *job],
        capture_output=True,
        text=True,
        timeout=200,
        check=False,
    )


class Footprint(unittest.TestCase):
    def mebibytes(self, ranks, way):
        result = run(ranks, way)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return [int(kib) / 1024 for kib in result.stdout.split()]

    def test_a_rank_of_256_holds_under_3_mib_after_all_pairs_have_talked(self):
        for way in ("messages", "alltoall"):
            self.assertLess(self.mebibytes(256, way)[0], 3, way)

    def test_a_rank_of_64_maps_under_400_mib(self):
        for way in ("messages", "alltoall"):
            self.assertLess(self.mebibytes(64, way)[1], 400, way)

    def test_under_a_limit_on_file_sizes_the_job_runs_and_names_it(self):
        result = run(8, "messages", before="ulimit -f 20000")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertRegex(result.stderr, r"\A.*`ulimit -f` allows 20000 KiB\n\Z")


if __name__ == "__main__":
    unittest.main()
