"""One group through rolling restarts, freezes, partitions and growth to 64 members.

Its hosts are network namespaces. The members check their own results: see elastic_member.cpp.
"""

import contextlib
import os
import random
import secrets
import signal
import socket
import subprocess
import threading
import time
import unittest
from typing import NamedTuple

from cluster import HOSTS, STATE, address_of, enter_sandbox, run, start_hosts
from support import PREFIX

# Most members are on the first host, which keeps the number of connections down.
PLACES = [HOSTS[number % 3] if number < 12 else "a" for number in range(64)]
ADDRESSES = [f"{address_of(host)}:{7000 + number}" for number, host in enumerate(PLACES)]
GATEWAY = "10.77.0.1"
PATIENCE = 300


class Step(NamedTuple):
    name: str
    epoch: int
    size: int
    leader: str
    begun: int
    ended: int


def forward(port: int, host: str, used: set[int]) -> None:
    """Has this host's port lead to the same port of another, as NAT would."""
    listener = socket.create_server((GATEWAY, port))

    def copy(source: socket.socket, target: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def relay(caller: socket.socket) -> None:
        with caller, contextlib.suppress(OSError), socket.create_connection((host, port)) as callee:
            used.add(port)
            threading.Thread(target=copy, args=(callee, caller), daemon=True).start()
            copy(caller, callee)

    def serve() -> None:
        while True:
            threading.Thread(target=relay, args=(listener.accept()[0],), daemon=True).start()

    threading.Thread(target=serve, daemon=True).start()


class Chaos(unittest.TestCase):
    def setUp(self) -> None:
        self.secret = secrets.token_hex(32)
        # Deaths are noticed without it, and on a busy machine a short one would expel the living.
        self.timeout = 60
        self.log = STATE / f"steps-{self.id()}"
        self.log.touch()
        self.reader = self.log.open()
        self.addCleanup(self.reader.close)
        self.unread = ""
        self.steps: list[Step] = []
        self.left: set[str] = set()
        self.members: dict[int, subprocess.Popen[bytes]] = {}
        self.addCleanup(lambda: self.kill(*self.members))
        self.random = random.Random(int(os.environ.get("TEST_SEED", "1")))

    def start(self, *numbers: int, contacts: list[str] = ADDRESSES[:7], **variables: str) -> None:
        program = [str(PREFIX / "tests/bin/elastic_member"), self.secret, str(self.timeout)]
        variables |= {"MINIMPI_TCP_TIMEOUT": str(2 * self.timeout), "MINIMPI_WAIT_SPIN_US": "20"}
        with self.log.open("a") as log:
            for number in numbers:
                self.members[number] = subprocess.Popen(
                    ["ip", "netns", "exec", PLACES[number], *program, ADDRESSES[number], *contacts],
                    env=os.environ | variables,
                    stdout=log,
                )

    def kill(self, *numbers: int) -> None:
        for number in numbers:
            self.members[number].kill()
        for number in numbers:
            self.members.pop(number).wait()

    def read_steps(self) -> None:
        *lines, self.unread = (self.unread + self.reader.read()).split("\n")
        for line in lines:
            self.assertFalse(line.startswith("wrong"), line)
            if line.startswith("left "):
                self.left.add(line.removeprefix("left "))
                continue
            name, epoch, size, leader, begun, ended = line.split()
            self.steps.append(Step(name, int(epoch), int(size), leader, int(begun), int(ended)))

    def settle(self, without: tuple[int, ...] = (), names: list[str] = ADDRESSES) -> Step:
        """Waits until all members but these have taken a step in a group of just themselves."""
        wanted = {names[number] for number in self.members if number not in without}
        since = time.monotonic_ns()
        first = len(self.steps)
        while time.monotonic_ns() < since + PATIENCE * 10**9:
            self.read_steps()
            self.assertEqual([each.poll() for each in self.members.values() if each.poll()], [])
            recent = [step for step in self.steps[first:] if step.begun > since]
            there = {step.name for step in recent if step.epoch == recent[-1].epoch}
            if there == wanted and recent[-1].size == len(wanted):
                return recent[-1]
            time.sleep(0.01)
        raise AssertionError(f"no group of {sorted(wanted)}; the last steps: {self.steps[-10:]}")

    def await_all_leaving(self) -> None:
        deadline = time.monotonic() + PATIENCE
        while staying := {ADDRESSES[number] for number in self.members} - self.left:
            self.assertLess(time.monotonic(), deadline, f"{sorted(staying)} are still in a group")
            time.sleep(0.01)
            self.read_steps()

    def check_that_one_led_at_a_time(self) -> None:
        self.read_steps()
        groups = {(step.epoch, step.size, step.leader) for step in self.steps}
        self.assertEqual(len(groups), len({step.epoch for step in self.steps}), sorted(groups))
        self.assertGreaterEqual(min(step.size for step in self.steps), 3)
        later_epoch_seen = time.monotonic_ns()
        for step in sorted(self.steps, key=lambda step: (-step.epoch, -step.begun)):
            self.assertLess(step.begun, later_epoch_seen, f"{step} came after a later epoch")
            later_epoch_seen = min(later_epoch_seen, step.ended)
        self.steps.clear()

    def leader(self) -> int:
        return ADDRESSES.index(self.settle().leader)

    def test_members_behind_a_gateway_advertise_it(self) -> None:
        names = [f"{GATEWAY}:{7000 + number}" for number in range(3)]
        used: set[int] = set()
        for number, host in enumerate(HOSTS):
            first = 7100 + 10 * number
            for port in (7000 + number, *range(first, first + 3)):
                forward(port, address_of(host), used)
            ports = f"{first}-{first + 2}"
            self.start(
                number, contacts=names, MINIMPI_TCP_ADVERTISE=GATEWAY, MINIMPI_TCP_PORT_RANGE=ports
            )
        self.settle(names=names)
        self.assertGreaterEqual(max(used), 7100, "the data did not go through the gateway")

    def test_restarts_and_growth(self) -> None:
        self.start(*range(7))
        self.settle()
        for number in range(7):
            self.kill(number)
            self.start(number)
            self.settle()
        # The second death comes at some point of the first one's admission.
        for _ in range(10):
            for number in self.random.sample(range(7), 2):
                self.kill(number)
                self.start(number)
                time.sleep(self.random.uniform(0, 0.04))
            self.settle()
        self.kill(*range(5))
        self.start(*range(5))
        self.settle()
        self.check_that_one_led_at_a_time()

        self.kill(*range(7))
        self.start(*range(7))
        self.settle()
        for number in range(7, 64):
            self.start(number, contacts=[ADDRESSES[number % 7]])
        self.kill(self.leader())
        self.assertEqual(self.settle().size, 63)
        self.check_that_one_led_at_a_time()

    def test_freezes_and_partitions(self) -> None:
        self.timeout = 1
        self.start(*range(7))
        frozen = self.leader()
        self.members[frozen].send_signal(signal.SIGSTOP)
        self.settle(without=(frozen,))
        # The others then move to a new runtime, and close their connections to the frozen one.
        self.start(7)
        self.settle(without=(frozen,))
        self.members[frozen].send_signal(signal.SIGCONT)

        host = PLACES[self.leader()]
        cut_off = tuple(number for number in self.members if PLACES[number] == host)
        run(f"ip link set to-{host} nomaster")
        self.settle(without=cut_off)
        # Even after a restart, and although they are three, they must not found a group.
        self.start(9 + HOSTS.index(host))
        self.kill(*cut_off)
        self.start(*cut_off)
        self.start(8)
        apart = tuple(number for number in self.members if PLACES[number] == host)
        self.settle(without=apart)
        run(f"ip link set to-{host} master switch")
        self.settle()

        # With no majority anywhere, all must leave the group, and found it anew.
        self.left.clear()
        run("ip link set to-b nomaster && ip link set to-c nomaster")
        self.await_all_leaving()
        run("ip link set to-b master switch && ip link set to-c master switch")
        self.settle()
        self.check_that_one_led_at_a_time()


if __name__ == "__main__":
    enter_sandbox()
    start_hosts()
    unittest.main()
