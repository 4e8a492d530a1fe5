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

    def test_behind_a_closed_window_a_host_is_lost_only_when_it_falls_silent(self):
        job = [BUILD / "bin/minirun", "-np", "2", "--transport", "tcp", "--set", "tcp.timeout=3"]
        with subprocess.Popen(
            [
                *UNSHARE,
                "sh",
                "-c",
                'ip link set lo up && exec "$@"',
                "-",
                *job,
                BUILD / "tests/bin/flood",
            ],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as run:
            try:
                self.assertEqual(run.stdout.readline(), "asleep\n")
                # By then the kernel probes the window only every 13 s.
                self.assertRaises(subprocess.TimeoutExpired, run.wait, 14)
                cut = [
                    "nsenter",
                    f"--net=/proc/{run.pid}/ns/net",
                    "ip",
                    "link",
                    "set",
                    "lo",
                    "down",
                ]
                subprocess.run(cut, check=True)
                self.assertEqual(run.wait(12), 1)
                self.assertIn("rank 1", run.stderr.read())
            finally:
                run.terminate()


if __name__ == "__main__":
    if subprocess.run([*UNSHARE, "true"], capture_output=True, check=False).returncode != 0:
        print("skipped: needs the right to make namespaces")
        sys.exit(77)
    unittest.main()
