"""Runs every command in the lessons. One that ends in `# fails: TEXT` must fail, and say that."""

import re
import tempfile
import unittest
from pathlib import Path

from jobs import BUILD, ROOT, run

LESSONS = ROOT / "examples/lessons"


class Lessons(unittest.TestCase):
    def test_every_command_does_what_its_lesson_says(self):
        commands = re.findall(r"^build/.*", (LESSONS / "README.md").read_text(), re.MULTILINE)
        for program in LESSONS.glob("[0-9]_*"):
            self.assertTrue(any(program.stem in command for command in commands), program.name)
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "build").symlink_to(BUILD)
            for command in commands:
                with self.subTest(command):
                    result = run("sh", "-c", command, cwd=folder)
                    complaint = command.partition("# fails: ")[2]
                    self.assertEqual(result.returncode != 0, bool(complaint), result.stderr)
                    self.assertIn(complaint, result.stderr)
                    for page in re.findall(r"--trace (\S+)", command):
                        self.assertRegex((Path(folder) / page).read_text(), r'"sent":\[\d')


if __name__ == "__main__":
    unittest.main()
