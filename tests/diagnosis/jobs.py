"""Runs the built programs, and reads their traces."""

import json
import os
import shutil
import subprocess
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TEST_PREFIX", ROOT / "build"))
BEGINNERS = BUILD / "tests/bin/beginners"
MISTAKES = BUILD / "tests/bin/mistakes"
PATTERNS = BUILD / "tests/bin/patterns"
TRAFFIC = BUILD / "tests/bin/traffic"


class Trace:
    def __init__(self, path):
        data = json.loads(path.read_text())
        self.about = data["otherData"]
        events = data["traceEvents"]
        self.calls = [event for event in events if event["ph"] == "X"]
        self.frames = [event for event in events if event["ph"] == "s"]
        self.arrivals = {event["id"]: event for event in events if event["ph"] == "f"}

    def named(self, name):
        return [call for call in self.calls if call["name"] == name]

    def messages_of(self, name):
        (collective,) = {call["args"]["collective"] for call in self.named(name)}
        return [frame for frame in self.frames if frame["args"].get("collective") == collective]


def run(*words, **options):
    return subprocess.run(
        [str(word) for word in words],
        capture_output=True,
        text=True,
        timeout=200,
        check=False,
        **options,
    )


def minirun(*words, **options):
    return run(BUILD / "bin/minirun", *words, **options)


class Reports(unittest.TestCase):
    """Runs `program`, and reads what minirun says of it."""

    def expect(self, code, cases):
        """Each case is minirun's options, the program's arguments, and parts of the report."""

        def run(case):
            return minirun(*case[0].split(), self.program, *case[1].split())

        with ThreadPoolExecutor(8) as pool:
            results = list(pool.map(run, cases))
        for (options, program, *parts), result in zip(cases, results, strict=True):
            with self.subTest(f"{options} {program}"):
                self.assertEqual(result.returncode != 0, code != 0, result.stderr)
                if code is not None:
                    self.assertEqual(result.returncode, code, result.stderr)
                if not parts:
                    self.assertEqual(result.stderr, "")
                for part in parts:
                    self.assertRegex(result.stderr, part)


def require(program):
    if shutil.which(program) is None:
        print(f"skipped: needs {program}")
        sys.exit(77)
