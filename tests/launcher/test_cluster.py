"""Jobs across three hosts, through real ssh."""

import os
import re
import signal
import time
import unittest

import test_command_line
from cluster import HOSTS, address_of, enter_sandbox, run, start_hosts
from support import (
    PREFIX,
    SCENARIO,
    Case,
    Job,
    Word,
    hello_from,
    require_programs,
    tcp_listeners,
)

NINE = ("-H", "a:3,b:3,c:3")
SILENCE_LIMIT = 5
IMPATIENT = ("--set", f"tcp.timeout={SILENCE_LIMIT}")


def sharing(*neighbours: int) -> list[str]:
    return [f"rank {rank} shares memory among {count}" for rank, count in enumerate(neighbours)]


class Surroundings(test_command_line.Surroundings):
    placement = ("-H", "a,b")


class Cluster(Case):
    def hold(self, *options: Word) -> tuple[Job, dict[int, int]]:
        job = self.start(*NINE, *options, SCENARIO, "hold", self.folder / "go")
        return job, job.ready(9)

    def release(self, job: Job) -> None:
        (self.folder / "go").touch()
        self.assert_prints(job.finish(), [])

    def change(self, command: str, undo: str) -> None:
        run(command)
        self.addCleanup(run, undo)

    def test_each_host_shares_memory_and_the_rest_is_tcp(self) -> None:
        self.assert_prints(self.minirun(*NINE, SCENARIO, "exchange", 100000), sharing(*[3] * 9))

    def test_the_launching_host_takes_part(self) -> None:
        hostfile = self.folder / "hosts"
        hostfile.write_bytes(b"# mine\r\nhead\tslots=2\r\n\r\nb:2\r\nc\r\n")
        result = self.minirun("-f", hostfile, "--map-by", "node", SCENARIO, "exchange", 1000)
        self.assert_prints(result, sharing(2, 2, 1, 2, 2))

    def test_children_are_spawned_across_hosts(self) -> None:
        spawning = PREFIX / "tests/bin/spawning"
        result = self.minirun("-H", "a:3,b,c", "-np", 2, spawning, "placement")
        self.assert_prints(result, ["child 0 on a", "child 1 on b", "child 2 on c"])

    def test_jobs_on_different_hosts_connect_by_a_published_name(self) -> None:
        connecting = PREFIX / "tests/bin/connecting"
        server = self.start("-H", "a,b", connecting, "server", "service")
        server.stdout.readline()
        self.assert_prints(self.minirun("-H", "c,b", connecting, "look_up", "service"), [])
        self.assert_prints(server.finish(), [])

    def test_ipv6_alone_is_enough(self) -> None:
        for host in ("a", "b"):
            where = f"{address_of(host)}/24 dev eth0"
            self.change(f"ip -n {host} addr del {where}", f"ip -n {host} addr add {where}")
        result = self.minirun("-H", "head,a6,[fd77::3]:2", SCENARIO, "hello")
        self.assert_prints(result, hello_from(4))

    def test_a_launch_agent_that_tells_no_address_is_enough(self) -> None:
        enter = self.script("enter", 'exec ip netns exec "$1" sh -c "$2"')
        result = self.minirun("--launch-agent", enter, *NINE, SCENARIO, "exchange", 1)
        self.assert_prints(result, sharing(*[3] * 9))

    def test_an_address_that_can_be_bound_need_not_be_this_host(self) -> None:
        switch = "/proc/sys/net/ipv4/ip_nonlocal_bind"
        self.change(f"echo 1 >{switch}", f"echo 0 >{switch}")
        result = self.minirun("-H", f"10.77.0.1,fd77:0::1,{address_of('b')}", "hostname")
        self.assert_prints(result, ["head", "head", "b"])

    def test_interface_and_ports_can_be_chosen(self) -> None:
        job, pids = self.hold("--set", "tcp.interface=eth0", "--set", "tcp.port_range=7100-7109")
        ports = [port for pid in pids.values() for _, port in tcp_listeners(pid)]
        self.assertTrue(len(ports) >= 9 and all(7100 <= port <= 7109 for port in ports), ports)
        self.release(job)

    def test_interfaces_can_be_listed_or_left_out(self) -> None:
        for how, listed in (("include", "eth9,fd77::/64"), ("exclude", "docker0,10.77.0.0/24")):
            job, pids = self.hold("--mca", f"btl_tcp_if_{how}", listed)
            self.assertEqual([len(address) for address, _ in tcp_listeners(pids[4])], [32])  # IPv6
            self.release(job)
            (self.folder / "go").unlink()

    def test_hosts_log_in_to_each_other(self) -> None:
        job, _ = self.hold("--set", "launch.fanout=1")
        self.assertEqual(len(job.processes("minirun-relay")), 2)
        self.release(job)

    def test_input_and_output_cross_ssh(self) -> None:
        data = b"0123456789abcde\n" * 200000
        result = self.start("-H", "b,c", "cat").finish(data)
        self.assertTrue((result.code, result.out) == (0, data.decode()))

    def test_packet_loss_only_slows_a_job(self) -> None:
        # So short a queue overflows at every burst.
        queue = "dev to-b root tbf rate 200mbit burst 16k limit 24k"
        self.change(f"tc qdisc add {queue}", "tc qdisc del dev to-b root")
        self.assert_prints(self.minirun(*NINE, SCENARIO, "exchange", 50000), sharing(*[3] * 9))
        self.assertTrue(re.search(r"dropped [1-9]", run("tc -s qdisc show dev to-b")))

    def test_a_dead_rank_is_named(self) -> None:
        job, pids = self.hold()
        os.kill(pids[4], signal.SIGKILL)
        self.assert_fails(job.finish(), 137, "rank 4 on b was killed by SIGKILL")

    def test_a_dead_agent_is_named(self) -> None:
        job, _ = self.hold()
        on_c = {int(pid) for pid in run("ip netns pids c").split()}
        [agent] = on_c.intersection(job.processes("minirun-agent"))
        os.kill(agent, signal.SIGKILL)
        self.assert_fails(job.finish(), 1, r"lost host c \(ranks 6-8\)")

    def test_a_killed_launcher_leaves_nothing_on_any_host(self) -> None:
        job, _ = self.hold()
        job.process.kill()
        self.assertEqual(job.finish().code, -signal.SIGKILL)

    def test_an_unreachable_host_is_named(self) -> None:
        result = self.minirun("-H", "a,192.0.2.1", SCENARIO, "hello")
        self.assertRegex(
            result.err, r"unreachable\s+minirun: cannot start on host 192.0.2.1 \(rank 1"
        )
        self.assertEqual(result.code, 1)

    def cut_off(self, host: str) -> None:
        """Silently: the host's own interface stays up."""
        self.change(f"ip link set to-{host} nomaster", f"ip link set to-{host} master switch")

    def test_a_silent_host_is_named(self) -> None:
        self.cut_off("c")
        result = self.minirun(*IMPATIENT, "-H", "head,c", SCENARIO, "hello")
        self.assertRegex(result.err, r"minirun: cannot start on host c \(rank 1\)")
        self.assertEqual(result.code, 1)

    def test_a_cut_link_ends_the_job_on_both_sides(self) -> None:
        job, _ = self.hold(*IMPATIENT)
        self.cut_off("b")
        self.assert_fails(job.finish(), 1, r"lost host b \(ranks 3-5\): no answer")

    def test_a_cut_between_ranks_alone_ends_the_job(self) -> None:
        job, _ = self.hold(*IMPATIENT)
        # Both can still reach the launching host.
        for host in ("b", "c"):
            port = f"ip link set to-{host} type bridge_slave isolated"
            self.change(f"{port} on", f"{port} off")
        (self.folder / "go").touch()
        result = job.finish()
        self.assertRegex(result.err, r"minirun: contact with rank \d on [bc] was lost.*\n\Z")
        self.assertEqual(result.code, 1)

    def test_a_busy_or_stopped_rank_is_not_declared_dead(self) -> None:
        job, pids = self.hold(*IMPATIENT)
        os.kill(pids[4], signal.SIGSTOP)
        time.sleep(SILENCE_LIMIT + 3)
        os.kill(pids[4], signal.SIGCONT)
        self.release(job)

    def test_an_allreduce_opens_few_sockets(self) -> None:
        hosts = ",".join(HOSTS)
        result = self.minirun("-H", hosts, "-np", 128, "--transport", "tcp", SCENARIO, "sockets")
        self.assertEqual((result.code, len(result.lines)), (0, 128), result.err)
        # Seven partners, each of whom may have called at the same time, and a few listeners.
        self.assertLessEqual(max(map(int, result.lines)), 2 * 7 + 6)


if __name__ == "__main__":
    require_programs("tc")
    enter_sandbox()
    start_hosts()
    unittest.main()
