"""That every lesson has a command, and that its trace shows messages."""

import re
import tempfile
import unittest
from pathlib import Path

from jobs import BUILD, ROOT, run

LESSONS = ROOT / "examples/lessons"


class Lessons(unittest.TestCase):
    def test_every_trace_shows_messages(self):
        commands = re.findall(r"^build/.*", (LESSONS / "README.md").read_text(), re.MULTILINE)
        for program in LESSONS.glob("[0-9]*_*"):
            self.assertTrue(any(program.stem in command for command in commands), program.name)
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "build").symlink_to(BUILD)
            # The program that lesson 7 compiles.
            (Path(folder) / "own").symlink_to(BUILD / "examples/7_own_collective")
            for command in commands:
                for page in re.findall(r"--trace (\S+)", command):
                    with self.subTest(command):
                        result = run("sh", "-c", command, cwd=folder)
                        self.assertEqual(result.returncode, 0, result.stderr)
                        self.assertRegex((Path(folder) / page).read_text(), r'"sent":\[\d')


if __name__ == "__main__":
    unittest.main()
