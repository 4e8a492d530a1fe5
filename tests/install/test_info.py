"""`minimpi info`, and the page of settings that is made from it. Usage: test_info.py PROGRAM"""

import os
import subprocess
import sys
import unittest
from pathlib import Path

PROGRAM = sys.argv.pop(1)
PAGE = Path(__file__).resolve().parents[2] / "docs/settings.md"


def info(*arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [PROGRAM, "info", *arguments], env=os.environ | variables, capture_output=True, text=True
    )


class Info(unittest.TestCase):
    def test_says_where_each_value_came_from(self) -> None:
        output = info(MINIMPI_SHM_EAGER_LIMIT="4K").stdout
        self.assertRegex(output, r"\n *shm\.eager_limit +4096 +MINIMPI_SHM_EAGER_LIMIT *\n")
        self.assertRegex(output, r"\n *coll\.bcast\.algorithm +auto +default *\n")

    def test_counts_only_the_cpus_that_it_may_use(self) -> None:
        allowed = os.sched_getaffinity(0)
        self.addCleanup(os.sched_setaffinity, 0, allowed)
        os.sched_setaffinity(0, [min(allowed)])
        self.assertRegex(info().stdout, r"usable CPUs +1\n")

    def test_describes_both_transports(self) -> None:
        output = info().stdout
        self.assertRegex(output, r"shared memory +available\n")
        self.assertRegex(output, r"TCP .*127\.0\.0\.1 \(lo\)")

    def test_a_misspelt_variable_is_an_error(self) -> None:
        result = info(MINIMPI_TRANSPROT="tcp")
        self.assertEqual(result.returncode, 2)
        self.assertIn("MINIMPI_TRANSPORT", result.stderr)

    def test_the_settings_page_is_up_to_date(self) -> None:
        page = PAGE.read_text()
        self.assertEqual(
            page[page.index("| Key |") :],
            info("--reference").stdout,
            "run scripts/update-settings-page",
        )


if __name__ == "__main__":
    unittest.main()
