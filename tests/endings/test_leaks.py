"""A program that frees what it made leaves nothing on the heap, not even memory still reachable."""

import shutil
import sys
import unittest

from jobs import SANITIZED, TRANSPORTS, job, program

VALGRIND = ["valgrind", "-q", "--leak-check=full", "--error-exitcode=7", "--fair-sched=yes"]


class Leaks(unittest.TestCase):
    def test_nothing_is_left_after_finalize(self) -> None:
        every_kind = ("--show-leak-kinds=all", "--errors-for-leak-kinds=all")
        for transport in TRANSPORTS:
            result = job(2, transport, *VALGRIND, *every_kind, program("endings"), "leave-nothing")
            self.assertEqual(result.returncode, 0, result.stderr)

    def test_nothing_is_lost_after_sessions(self) -> None:
        result = job(2, "shm", *VALGRIND, program("endings"), "steps", "IFSC")
        self.assertEqual(result.returncode, 0, result.stderr)


if __name__ == "__main__":
    if SANITIZED or shutil.which("valgrind") is None:
        sys.exit(77)
    unittest.main()
