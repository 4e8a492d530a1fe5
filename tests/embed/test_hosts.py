"""A rendezvous between hosts that are network namespaces."""

import os
import subprocess
import unittest

from cluster import HOSTS, STATE, address_of, enter_sandbox, start_hosts
from support import DEADLINE, PREFIX


def train(master: str, secret: str) -> list[tuple[int, str]]:
    """Two workers on each host. The one of rank 0 crashes half-way."""
    workers = []
    for rank in range(6):
        host = HOSTS[rank % 3]
        # As on many real machines, the master's name means loopback to the master itself.
        names = STATE / f"names-{rank}"
        names.write_text(f"{'127.0.1.1' if host == 'a' else address_of('a')} master\n")
        variables = {
            "MASTER_ADDR": master,
            "MASTER_PORT": "7000",
            "MASTER_SECRET": secret,
            "RANK": str(rank),
            "WORLD_SIZE": "6",
        }
        script = 'mount --bind "$0" /etc/hosts && exec "$@"'
        there = ["ip", "netns", "exec", host, "sh", "-c", script, str(names)]
        workers.append(
            subprocess.Popen(
                [*there, str(PREFIX / "examples/training"), "100" if rank == 0 else "-1"],
                env=os.environ | variables,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
        )
    outputs = [worker.communicate(timeout=DEADLINE)[0] for worker in workers]
    return [(worker.returncode, output) for worker, output in zip(workers, outputs, strict=True)]


class Rendezvous(unittest.TestCase):
    def test_by_name_and_by_either_kind_of_address(self) -> None:
        for master in ("master", address_of("a"), "fd77::2"):
            with self.subTest(master):
                results = train(master, "words")
                self.assertEqual([code for code, _ in results], [-9, 0, 0, 0, 0, 0], results)
                self.assertIn("5 workers learnt y = 2.000", results[1][1])

    def test_it_needs_a_secret(self) -> None:
        for code, output in train(address_of("a"), ""):
            self.assertEqual(code, 1)
            self.assertIn("beyond loopback, so it needs a secret", output)


if __name__ == "__main__":
    enter_sandbox()
    start_hosts()
    unittest.main()
