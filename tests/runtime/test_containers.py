"""Jobs in surroundings as poor as a container's, made with namespaces."""

import os
import subprocess
import sys
import unittest
from pathlib import Path

BUILD = Path(os.environ.get("TEST_PREFIX", Path(__file__).resolve().parents[2] / "build"))
UNSHARE = ["unshare", "--mount", "--net", "--uts"]


class Containers(unittest.TestCase):
    def run_after(self, preparation, *options):
        """Shared memory must be what carried it, unless the options say otherwise."""
        job = [BUILD / "bin/minirun", "--transport", "shm", *options, BUILD / "tests/bin/all_pairs"]
        result = subprocess.run(
            [*UNSHARE, "sh", "-c", f'{preparation} && exec "$@"', "-", *job],
            capture_output=True,
            text=True,
            timeout=200,
            check=False,
        )
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_dev_shm_does_not_matter(self):
        for options in ("size=1m", "ro"):
            self.run_after(f"mount -t tmpfs -o {options} none /dev/shm", "-np", "16")
        self.run_after("mount -t tmpfs none /dev && mknod /dev/null c 1 3", "-np", "16")

    def test_the_host_name_need_not_resolve(self):
        self.run_after("hostname unlisted && ip link set lo up", "-np", "2", "--transport", "tcp")


if __name__ == "__main__":
    if subprocess.run([*UNSHARE, "true"], capture_output=True, check=False).returncode != 0:
        print("skipped: needs the right to make namespaces")
        sys.exit(77)
    unittest.main()
