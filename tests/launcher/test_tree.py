"""Jobs whose agents are reached through relays."""

import os
import signal
import unittest
from collections import Counter
from pathlib import Path

from support import PRETEND_SSH, SCENARIO, Case, hello_from, read_proc, variable_of, wait_until


def hosts(count: int) -> tuple[str, str]:
    return ("-H", ",".join(f"h{number}" for number in range(count)))


def parent_of(pid: int) -> int:
    return int(read_proc(pid, "stat").rpartition(b")")[2].split()[1])


class Deep(Case):
    """Two branches of four hosts. h3 and h7 are behind two relays."""

    placement = (*PRETEND_SSH, *hosts(8), "--set", "launch.fanout=2")

    def test_ranks_meet_and_get_the_environment(self) -> None:
        line = 'test "$GIVEN $HOSTNAME" = "a b h$PMI_RANK" && exec "$0" hello'
        result = self.minirun("sh", "-c", line, SCENARIO, env={"GIVEN": "a b"})
        self.assert_prints(result, hello_from(8))

    def test_input_and_output_pass(self) -> None:
        data = b"0123456789abcde\n" * 100000
        result = self.start("cat").finish(data)
        self.assertTrue((result.code, result.out) == (0, data.decode()))

    def test_a_failure_is_named(self) -> None:
        self.assert_fails(self.minirun(SCENARIO, "leave", "exit", 3), 3, "rank 7 on h7 exited")

    def test_a_deadlock_is_found(self) -> None:
        result = self.minirun(SCENARIO, "named", "stuck")
        self.assertRegex(result.err, r"deadlock.*(\n  rank \d on h\d .*MPI_Recv.*){8}")

    def test_a_lost_relay_is_named(self) -> None:
        job = self.start("sh", "-c", "echo ready $PMI_RANK $$; exec sleep 600")
        job.ready(8)
        [relay] = [p for p in job.processes("minirun-relay") if variable_of(p, "HOSTNAME") == "h6"]
        os.kill(relay, signal.SIGKILL)
        self.assert_fails(job.finish(), 1, r"lost host h6 \(rank 6\)")

    def test_nothing_outlives_a_killed_launcher(self) -> None:
        job = self.start(SCENARIO, "hold", self.folder / "never")
        job.ready(8)
        job.process.kill()
        self.assertEqual(job.finish().code, -signal.SIGKILL)

    def test_all_ranks_are_suspended(self) -> None:
        job = self.start(SCENARIO, "hold", self.folder / "go")
        pids = [*job.ready(8).values(), job.process.pid]
        job.process.send_signal(signal.SIGTSTP)
        wait_until(lambda: all(b") T " in read_proc(pid, "stat") for pid in pids), "all to stop")
        (self.folder / "go").touch()
        job.process.send_signal(signal.SIGCONT)
        self.assert_prints(job.finish(), [])

    def ssh_that_refuses(self, condition: str) -> tuple[str, Path]:
        refuse = f"if {condition}; then echo Permission denied >&2; exit 255; fi"
        return ("--launch-agent", self.script("ssh", f'{refuse}; exec {PRETEND_SSH[1]} "$@"'))

    def test_hosts_need_not_reach_each_other(self) -> None:
        ssh = self.ssh_that_refuses('[ "$HOSTNAME" != head ]')
        result = self.minirun(*ssh, SCENARIO, "hello", env={"HOSTNAME": "head"})
        self.assert_prints(result, hello_from(8))

    def test_a_host_that_nobody_reaches_is_named(self) -> None:
        for host in ("h4", "h7"):
            result = self.minirun(*self.ssh_that_refuses(f'[ "$1" = {host} ]'), SCENARIO, "hello")
            self.assertRegex(
                result.err, f"^Permission denied\nminirun: cannot start on host {host}"
            )
            self.assertEqual(result.code, 1)


class Wide(Case):
    def test_no_process_serves_more_than_the_fanout(self) -> None:
        line = "echo ready $PMI_RANK $$; exec sleep 600"
        job = self.start(*PRETEND_SSH, *hosts(256), "sh", "-c", line)
        self.assertCountEqual(job.ready(256), range(256))
        self.assertLessEqual(len(list(Path(f"/proc/{job.process.pid}/fd").iterdir())), 2 * 32 + 16)
        self.assertEqual(max(Counter(map(parent_of, job.processes())).values()), 32)
        job.process.terminate()
        self.assert_fails(job.finish(), 128 + signal.SIGTERM, "ended by SIGTERM")


if __name__ == "__main__":
    unittest.main()
