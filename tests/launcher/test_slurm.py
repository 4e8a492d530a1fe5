"""Jobs under a real Slurm of one node."""

import subprocess
import unittest

from cluster import STATE, enter_sandbox, replace_file, run
from support import MINIRUN, SCENARIO, Case, Result, Word, hello_from, require_programs, wait_until

CONFIGURATION = STATE / "slurm.conf"


def start_slurm() -> None:
    # Slurm resolves only for address families that have more than the usual loopback address.
    run("ip addr add 127.0.0.2/8 dev lo")
    replace_file("/etc/hosts", "127.0.0.1 localhost head\n")
    CONFIGURATION.write_text(
        "ClusterName=test\nSlurmctldHost=head\nSlurmUser=root\n"
        "AuthType=auth/none\nCredType=cred/none\nMailProg=/bin/true\n"
        "ProctrackType=proctrack/pgid\nTaskPlugin=task/none\nMpiDefault=none\n"
        "SlurmdParameters=config_overrides\nKillWait=1\n"
        f"StateSaveLocation={STATE}\nSlurmdSpoolDir={STATE}\n"
        f"SlurmctldLogFile={STATE}/slurmctld.log\nSlurmdLogFile={STATE}/slurmd.log\n"
        "NodeName=head CPUs=8\nPartitionName=all Nodes=head Default=YES State=UP\n"
    )
    run(f"slurmctld -f {CONFIGURATION} && slurmd -f {CONFIGURATION}")
    ask = f"SLURM_CONF={CONFIGURATION} sinfo -h -o %t"
    wait_until(lambda: subprocess.getoutput(ask) == "idle", "Slurm's node to come up")


class Slurm(Case):
    def slurm(self, program: str, *words: Word) -> Result:
        return self.spawn(program, "-Q", *words, env={"SLURM_CONF": str(CONFIGURATION)}).finish()

    def srun(self, *words: Word) -> Result:
        return self.slurm("srun", "--mpi=pmi2", *words)

    def test_srun_starts_a_job(self) -> None:
        for transport in ("shm", "tcp"):
            program = ("env", f"MINIMPI_TRANSPORT={transport}", SCENARIO, "hello")
            self.assert_prints(self.srun("-n", 4, *program), hello_from(4))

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

    def test_minirun_finds_the_allocation(self) -> None:
        self.assert_prints(self.slurm("salloc", "-n", 5, MINIRUN, SCENARIO, "hello"), hello_from(5))


if __name__ == "__main__":
    require_programs("slurmctld", "slurmd", "srun", "salloc", "sinfo")
    enter_sandbox()
    start_slurm()
    unittest.main()
