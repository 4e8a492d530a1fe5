"""Jobs under a real Slurm of three nodes, each in its own namespaces. No sshd runs on them."""

import os
import signal
import subprocess
import unittest

from cluster import HOSTS, STATE, address_of, enter_sandbox, make_hosts, replace_file, run, run_on
from support import (
    MINIRUN,
    SCENARIO,
    Case,
    Job,
    Result,
    Word,
    hello_from,
    require_programs,
    wait_until,
)

CONFIGURATION = STATE / "slurm.conf"


def start_slurm() -> None:
    make_hosts()
    names = "".join(f"{address_of(host)} {host}\n" for host in HOSTS)
    replace_file("/etc/hosts", f"127.0.0.1 localhost\n10.77.0.1 head\n{names}")
    CONFIGURATION.write_text(
        "ClusterName=test\nSlurmctldHost=head\nSlurmUser=root\n"
        "AuthType=auth/none\nCredType=cred/none\nMailProg=/bin/true\n"
        "ProctrackType=proctrack/pgid\nTaskPlugin=task/none\nMpiDefault=none\n"
        "SlurmdParameters=config_overrides\nKillWait=1\nSchedulerParameters=batch_sched_delay=0\n"
        f"StateSaveLocation={STATE}\nSlurmdSpoolDir={STATE}/%n\nSlurmdPidFile={STATE}/%n.pid\n"
        f"SlurmctldLogFile={STATE}/slurmctld.log\nSlurmdLogFile={STATE}/%n.log\nTmpFS={STATE}/%n\n"
        "NodeName=a,b,c CPUs=8\nPartitionName=all Nodes=a,b,c Default=YES State=UP\n"
    )
    # Otherwise slurmd looks for control groups, which the nodes neither have nor use.
    (STATE / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    run(f"slurmctld -f {CONFIGURATION}")
    for host in HOSTS:
        (STATE / host).mkdir()
        run_on(host, f"slurmd -f {CONFIGURATION}")
    ask = f"SLURM_CONF={CONFIGURATION} sinfo -h -o %t"
    wait_until(lambda: subprocess.getoutput(ask) == "idle", "Slurm's nodes to come up")


class Slurm(Case):
    def submit(self, program: str, *words: Word) -> Job:
        return self.spawn(program, "-Q", *words, env={"SLURM_CONF": str(CONFIGURATION)})

    def slurm(self, program: str, *words: Word) -> Result:
        result = self.submit(program, *words).finish()
        remark = "srun: cluster configuration lacks support for cpu binding\n"
        return Result(result.code, result.out, result.err.replace(remark, ""))

    def srun(self, *words: Word) -> Result:
        return self.slurm("srun", "--mpi=pmi2", *words)

    def test_srun_starts_a_job(self) -> None:
        for transport in ("auto", "tcp"):
            program = ("env", f"MINIMPI_TRANSPORT={transport}", SCENARIO, "hello")
            self.assert_prints(self.srun("-N", 2, "-n", 4, *program), hello_from(4))

    def test_srun_starts_a_job_through_pmix(self) -> None:
        result = self.slurm("srun", "--mpi=pmix", "-N", 3, "-n", 6, SCENARIO, "exchange", 1000)
        self.assert_prints(result, [f"rank {rank} shares memory among 2" for rank in range(6)])

    def test_a_failure_ends_the_step(self) -> None:
        for how, number, report in (("abort", 42, "rank 2: MPI_Abort"), ("signal", 9, "task 2")):
            result = self.srun("-n", 3, SCENARIO, "leave", how, number)
            self.assertIn(report, result.err)
            self.assertNotEqual(result.code, 0)

    def test_a_child_of_a_rank_runs_alone(self) -> None:
        result = self.srun("-n", 2, SCENARIO, "system", f"'{SCENARIO}' hello")
        self.assert_prints(result, hello_from(1))

    def test_srun_without_pmi_is_refused(self) -> None:
        result = self.slurm("srun", "-n", 3, SCENARIO, "hello")
        self.assertIn("srun --mpi=pmi2", result.err)
        self.assertEqual((result.code != 0, result.out), (True, ""))

    def test_minirun_starts_its_agents_as_steps(self) -> None:
        line = 'echo $PMI_RANK $(hostname) ${SLURM_STEP_ID:+in a step}; exec "$0" hello'
        places = [f"{rank} {host} in a step" for rank, host in enumerate("aabbcc")]
        for fanout in (32, 1):
            job = (MINIRUN, "--set", f"launch.fanout={fanout}", "sh", "-c", line, SCENARIO)
            result = self.slurm("salloc", "-N", 3, "--ntasks-per-node=2", *job)
            self.assert_prints(result, places + hello_from(6))

    def test_a_batch_script_runs_on_its_own_node_too(self) -> None:
        script = self.script("job", f"{MINIRUN} hostname >{self.folder}/out")
        self.submit("sbatch", "-N", 2, "-n", 2, "-o", os.devnull, script).process.wait()
        out = self.folder / "out"
        wait_until(lambda: out.exists() and len(out.read_text().split()) == 2, "the job's output")
        self.assertCountEqual(out.read_text().split(), "ab")

    def test_every_byte_crosses_srun(self) -> None:
        data = bytes(range(256)) * 4000
        result = self.submit("salloc", "-N", 2, MINIRUN, "cat").finish(data)
        self.assertTrue((result.code, os.fsencode(result.out)) == (0, data), result.err)

    def test_nothing_outlives_a_killed_minirun(self) -> None:
        job = self.submit("salloc", "-N", 2, MINIRUN, SCENARIO, "hold", self.folder / "never")
        job.ready(2)
        os.kill(job.processes("minirun")[0], signal.SIGKILL)
        job.finish()
        self.assertEqual(job.processes(), [])


if __name__ == "__main__":
    require_programs("slurmctld", "slurmd", "srun", "salloc", "sbatch", "sinfo")
    enter_sandbox()
    start_slurm()
    unittest.main()
