#!/usr/bin/env python3
"""Runs the commands of the README, the lessons and the manual, as they are written.

Usage: run.py [PAGE]...

The commands are the lines of `sh` blocks, and those after "$ " in `console` blocks. A page's
commands run in order in one shell, in a scratch folder that looks like the top of the checkout.
CI does this where only scripts/quickstart has run. A page can say two more things:

    <!-- not run: REASON -->    on the line above a block that needs what CI lacks
    COMMAND  # fails: TEXT      the command must fail, and say TEXT
"""

import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TEST_PREFIX", ROOT / "build"))
# Only there to catch a hang.
SECONDS_FOR_A_PAGE = 300

BLOCK = re.compile(
    r"^(?P<skipped> *<!-- not run: \S.* -->\n)? *```(?P<language>\w*)\n(?P<text>(?:.*\n)*?) *```$",
    re.MULTILINE,
)
PRELUDE = """
set -e -o pipefail
must_fail() {
  local said
  if said=$(eval "$2" 2>&1); then echo "it should have failed" && return 1; fi
  echo "$said"
  [[ $said == *"$1"* ]]
}
"""


def pages() -> list[Path]:
    folders = [each for each in ROOT.iterdir() if not each.name.startswith(("build", "."))]
    return sorted([*ROOT.glob("*.md"), *(page for f in folders for page in f.rglob("*.md"))])


def commands_of(page: str) -> Iterator[str]:
    for block in BLOCK.finditer(page):
        lines = re.split(r"(?<!\\)\n", block["text"])[:-1]
        if block["skipped"]:
            continue
        if block["language"] in ("sh", "bash", "shell"):
            yield from lines
        elif block["language"] == "console":
            yield from (line.strip()[2:] for line in lines if line.strip().startswith("$ "))


def script_for(commands: list[str]) -> str:
    # With -v, the shell shows each line as it comes to it.
    lines = [PRELUDE, "set -v"]
    for command in commands:
        complaint = command.partition("# fails: ")[2]
        lines.append(shlex.join(["must_fail", complaint, command]) if complaint else command)
    return "\n".join([*lines, "wait", ""])


def problem_with(commands: list[str]) -> str:
    """Empty if all did as they should."""
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile() as log:
        checkout = Path(home, "checkout")
        checkout.mkdir()
        (checkout / "build").symlink_to(BUILD)
        for entry in ROOT.iterdir():
            if entry.is_dir() and not entry.name.startswith(("build", ".")):
                (checkout / entry.name).symlink_to(entry)
        script = Path(home, "commands.sh")
        script.write_text(script_for(commands))
        with subprocess.Popen(
            ["bash", script],
            cwd=checkout,
            env={**os.environ, "HOME": home, "PWD": str(checkout)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        ) as shell:
            try:
                ending = f"exit code {code}" if (code := shell.wait(SECONDS_FOR_A_PAGE)) else ""
            except subprocess.TimeoutExpired:
                os.killpg(shell.pid, signal.SIGKILL)
                ending = f"no end after {SECONDS_FOR_A_PAGE} s"
        log.seek(0)
        return ending and log.read()[-3000:].decode(errors="replace") + ending


def main() -> int:
    failures = 0
    for page in [Path(name) for name in sys.argv[1:]] or pages():
        if commands := list(commands_of(page.read_text())):
            problem = problem_with(commands)
            verdict = f"FAILED\n{problem}\n" if problem else "passed"
            print(f"{os.path.relpath(page)}: {len(commands)} commands {verdict}", flush=True)
            failures += bool(problem)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
