"""A rendezvous, and a partition, between hosts that are network namespaces."""

import os
import subprocess
import unittest

from cluster import HOSTS, STATE, address_of, enter_sandbox, run, start_hosts
from support import DEADLINE, PREFIX

SECRET = "long enough to leave its host, 0123456789"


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
                results = train(master, SECRET)
                self.assertEqual([code for code, _ in results], [-9, 0, 0, 0, 0, 0], results)
                self.assertIn("5 workers learnt y = 2.000", results[1][1])

    def test_it_needs_a_secret(self) -> None:
        for secret in ("", SECRET[:31], SECRET[:31] + "\n"):
            for code, output in train(address_of("a"), secret):
                self.assertEqual(code, 1)
                self.assertIn("beyond loopback, so it needs a secret of at least 32", output)


def partition(behaviour: str, settings: dict[str, str]) -> list[str]:
    """Cuts the last host off from a member on each, and returns what each made of it."""
    members = []
    for rank, host in enumerate(HOSTS):
        variables = {
            "MASTER_ADDR": address_of("a"),
            "MASTER_PORT": "7001",
            "MASTER_SECRET": SECRET,
            "RANK": str(rank),
            "WORLD_SIZE": str(len(HOSTS)),
            "MINIMPI_TCP_TIMEOUT": "2",
        }
        members.append(
            subprocess.Popen(
                ["ip", "netns", "exec", host, str(PREFIX / "tests/bin/partitioned"), behaviour],
                env=os.environ | variables | settings,
                stdout=subprocess.PIPE,
                text=True,
            )
        )
    for member in members:
        member.stdout.readline()
    run("ip link set to-c nomaster")
    try:
        return [member.communicate(timeout=DEADLINE)[0].strip() for member in members]
    finally:
        run("ip link set to-c master switch")


class Partition(unittest.TestCase):
    def test_only_the_majority_goes_on(self) -> None:
        for behaviour in ("busy", "idle"):
            with self.subTest(behaviour):
                outcomes = partition(behaviour, {})
                self.assertEqual(outcomes[:2], ["a group of 2"] * 2)
                self.assertIn("no majority", outcomes[2])

    def test_a_minority_goes_on_if_allowed(self) -> None:
        outcomes = partition("busy", {"MINIMPI_GROUP_ALLOW_MINORITY": "true"})
        self.assertEqual(outcomes, ["a group of 2", "a group of 2", "a group of 1"])


if __name__ == "__main__":
    enter_sandbox()
    start_hosts()
    unittest.main()
