"""Misleading networks, made of namespaces. No rank may be blamed, and no message lost."""

import os
import socket
import unittest

from cluster import address_of, enter_sandbox, replace_file, run, start_hosts
from support import PREFIX, SCENARIO, Case, Word, hello_from

# Hides /proc from a rank, which then cannot tell which machine it is on.
WITHOUT_PROC = ("unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /proc; exec "$@"', "sh")


class Network(Case):
    def change(self, command: str, undo: str) -> None:
        run(command)
        self.addCleanup(run, undo)

    def silent_ssh(self) -> tuple[Word, ...]:
        """A launch agent that tells no address, so that ranks offer all of theirs."""
        return ("--launch-agent", self.script("enter", 'exec ip netns exec "$1" sh -c "$2"'))

    def reject(self, host: str, address: str) -> None:
        """The host's calls to that address are answered with a reset, as by a firewall."""
        # It takes the address for its own, but does not tell the network so.
        run(f"ip netns exec {host} sh -c 'echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore'")
        route = f"local {address} dev lo"
        self.change(f"ip -n {host} route add {route}", f"ip -n {host} route del {route}")

    def test_a_rejecting_firewall_is_not_an_orderly_end(self) -> None:
        self.reject("a", address_of("b"))
        self.reject("b", address_of("a"))
        result = self.minirun("-H", "a,b", SCENARIO, "workers")
        self.assertRegex(result.err, r"contact with rank \d on [ab] was lost: 10\.77.*refused")
        self.assertNotRegex(result.err, "finalized|deadlock")
        self.assertNotEqual(result.code, 0)

    def test_an_address_that_both_hosts_have_is_not_tried(self) -> None:
        result = self.minirun(*self.silent_ssh(), "-H", "a:2,b:2", SCENARIO, "hello")
        self.assert_prints(result, hello_from(4))
        result = self.minirun("--set", "tcp.interface=docker0", "-H", "a,b", SCENARIO, "workers")
        self.assertIn("172.17.0.1, which this host has too", result.err)
        self.assertNotRegex(result.err, "finalized|deadlock")
        self.assertNotEqual(result.code, 0)

    @unittest.skipIf(os.environ.get("TEST_SANITIZE"), "the sanitizers need /proc")
    def test_ranks_find_each_other_without_proc(self) -> None:
        result = self.minirun("-H", "a:2,b:2", *WITHOUT_PROC, SCENARIO, "exchange", 10)
        self.assert_prints(result, [f"rank {rank} shares memory among 2" for rank in range(4)])
        # Here the hosts have one name as well, so nothing tells them apart beforehand.
        result = self.minirun(*self.silent_ssh(), "-H", "a,b", *WITHOUT_PROC, SCENARIO, "hello")
        self.assertEqual((result.code, result.lines), (0, hello_from(2)), result.err)

    def test_a_limit_holds_through_a_silent_dns_server(self) -> None:
        replace_file("/etc/resolv.conf", "nameserver 127.0.0.1\noptions timeout:30 attempts:5\n")
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as server:
            server.bind(("127.0.0.1", 53))
            job = self.spawn(PREFIX / "tests/bin/impatient_member", 200, "master.test:7000")
            self.assert_prints(job.finish(), ["the name 'master.test' was not resolved in time"])


if __name__ == "__main__":
    enter_sandbox()
    start_hosts()
    unittest.main()
