"""Fills a small tmpfs, which is mounted in a namespace of the test's own."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD = Path(os.environ["TEST_PREFIX"])
ENTER = 'mount -t tmpfs -o size=1m tmpfs "$0" && cd "$0" && exec "$@"'

with tempfile.TemporaryDirectory() as folder:
    inside = ["unshare", "--map-root-user", "--mount", "sh", "-c", ENTER, folder]
    if subprocess.run([*inside, "true"], check=False).returncode != 0:
        print("skipped: cannot mount a tmpfs")
        sys.exit(77)
    for transport in ("shm", "tcp"):
        job = [BUILD / "bin/minirun", "-np", "3", "--transport", transport]
        story = [BUILD / "tests/bin/io_test", "stories", "full_disk"]
        subprocess.run([*inside, *job, *story], check=True, timeout=200)
