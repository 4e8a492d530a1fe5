"""Jobs under PBS and Torque, for whose library and daemons pretend_pbs.c stands in."""

import os
import signal
import socket
import unittest

from support import (
    PREFIX,
    PRETEND_SSH,
    SCENARIO,
    Case,
    Job,
    Word,
    hello_from,
    read_proc,
    variable_of,
)

WHERE = ("sh", "-c", 'echo $PMI_RANK $HOSTNAME $STARTED_BY; exec "$0" hello', SCENARIO)


class Pbs(Case):
    placement = ("--set", "tcp.interface=lo")

    def setUp(self) -> None:
        super().setUp()
        (self.folder / "bin").mkdir()
        (self.folder / "lib").mkdir()
        self.script("bin/pbsdsh", "exit 9")
        self.script("bin/ssh", "exit 9")
        self.library = self.folder / "lib/libpbs.so.0"
        self.library.symlink_to(PREFIX / "tests/bin/libpretend_pbs.so")

    def in_job(self, nodes: str, *words: Word, **env: str) -> Job:
        """minirun is the job's first task, but no rank is local to it."""
        node_file = self.folder / "7[1].head"
        node_file.write_text(nodes.replace(" ", "\n"))
        job = {
            "PATH": f"{self.folder}/bin:{os.environ['PATH']}",
            "HOSTNAME": nodes.split()[0],
            "PBS_O_WORKDIR": str(self.folder),
            "PBS_JOBID": node_file.name,
            "PBS_JOBCOOKIE": "C00C1E",
            "PBS_NODEFILE": str(node_file),
            "PBS_NODENUM": "0",
        }
        return self.start(*words, env=job | env)

    def assert_runs_on(self, hosts: str, job: Job, starter: str = "tm_spawn") -> None:
        places = [f"{rank} {host} {starter}".strip() for rank, host in enumerate(hosts.split())]
        self.assert_prints(job.finish(), places + hello_from(len(places)))

    def test_pbs_starts_the_agents(self) -> None:
        self.assert_runs_on("a.x a.x b.x", self.in_job("a.x a.x b.x", *WHERE))
        self.assert_runs_on("c.x b.x", self.in_job("a.x a.x b.x b.x c.x", "-H", "c,b", *WHERE))
        self.assertEqual((self.folder / "job_output").read_text(), "")

    def test_torque_starts_them_too(self) -> None:
        self.library.rename(self.library.with_name("libtorque.so.2"))
        self.assert_runs_on("a b", self.in_job("a b", "--set", "tcp.encrypt=off", *WHERE))

    def test_a_relay_is_a_task_that_starts_others(self) -> None:
        job = self.in_job("a b c d", "-v", "--set", "launch.fanout=2", "printenv", "PBS_NODENUM")
        result = job.finish()
        self.assertEqual((result.code, result.lines), (0, ["0", "1", "2", "3"]))
        self.assertNotIn("a relay could not", result.err)

    def test_its_commands_in_place_of_ssh_mean_the_same(self) -> None:
        job = self.in_job("a b", "--mca", "plm_rsh_agent", "/opt/pbs/bin/pbs_tmrsh", *WHERE)
        self.assert_runs_on("a b", job)
        intel = {"I_MPI_HYDRA_BOOTSTRAP": "rsh", "I_MPI_HYDRA_BOOTSTRAP_EXEC": "pbs_tmrsh"}
        self.assert_runs_on("a b", self.in_job("a b", *WHERE, **intel))
        self.assert_runs_on("a b", self.in_job("a b", *PRETEND_SSH, *WHERE), starter="")

    def test_hosts_share_a_port_to_call_back_on(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as vacated:
            port = vacated.getsockname()[1]
        job = self.in_job("a b c", "--set", f"tcp.port_range={port}", "printenv", "HOSTNAME")
        self.assert_prints(job.finish(), ["a", "b", "c"])

    def test_much_passes_in_both_directions(self) -> None:
        text = "".join(f"{number}\n" for number in range(400_000))
        result = self.in_job("a", "cat").finish(text.encode())
        self.assertEqual((result.code, result.out == text), (0, True))

    def test_no_command_line_shows_a_secret(self) -> None:
        job = self.in_job("a b", SCENARIO, "hold", self.folder / "never")
        secrets = {variable_of(rank, "MINIRUN_SECRET") for rank in job.ready(2).values()}
        lines = {pid: read_proc(pid, "cmdline").decode() for pid in job.processes()}
        tasks = [pid for pid, line in lines.items() if "--serve-as-pbs-task" in line]
        secrets |= {variable_of(task, "MINIRUN_CALL_SECRET") for task in tasks}
        self.assertEqual(len(secrets), 3)
        self.assertFalse([secret for secret in secrets if secret in "".join(lines.values())])
        job.process.kill()
        job.finish()

    def test_ranks_keep_their_link_at_the_time_limit(self) -> None:
        rank = "trap 'echo saved; exit' TERM; echo ready $PMI_RANK $$; while :; do sleep 1; done"
        job = self.in_job("a b", "--set", "launch.grace=100", "sh", "-c", rank)
        job.ready(2)
        for pid in job.processes("minirun"):
            os.kill(pid, signal.SIGTERM)
        result = job.finish()
        self.assertEqual((result.code, result.lines), (128 + signal.SIGTERM, ["saved", "saved"]))

    def test_a_killed_task_ends_the_job(self) -> None:
        job = self.in_job("a b", SCENARIO, "hold", self.folder / "never")
        job.ready(2)
        task = next(pid for pid in job.processes() if b"pbs-task" in read_proc(pid, "cmdline"))
        os.kill(task, signal.SIGKILL)
        result = job.finish()
        self.assertEqual(result.code, 1)
        self.assertIn("lost host", result.err)

    def test_failures_name_their_cause(self) -> None:
        def assert_fails(job: Job, cause: str) -> None:
            result = job.finish()
            self.assertEqual((result.code, result.out), (1, ""))
            self.assertRegex(result.err, rf"(?s){cause}.*cannot start on host")

        assert_fails(self.in_job("down", "true"), "error 17000; --launcher ssh")
        assert_fails(self.in_job("bare", "true"), "code 254 before it called back")
        assert_fails(self.in_job("a", "true", PBS_JOBCOOKIE="0"), "tm_init with error 17005")
        self.library.unlink()
        assert_fails(self.in_job("a", "true"), "cannot load PBS's library.*libtorque")

    def test_hosts_that_pbs_cannot_be_told_are_refused(self) -> None:
        job = self.in_job("a b", "--launcher", "pbs", "-H", "c", "true")
        self.assert_fails(job.finish(), 2, "c is in no PBS job")
        (self.folder / "mine").write_text("b\na\n")
        job = self.in_job("a b", "true", PBS_NODEFILE=str(self.folder / "mine"))
        self.assert_fails(job.finish(), 2, "give yours with --hostfile")


if __name__ == "__main__":
    unittest.main()
