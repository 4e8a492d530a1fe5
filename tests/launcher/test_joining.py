"""A process that a launcher started joins its job, or fails with the cause."""

import os
import re
import shutil
import subprocess
import sys
import unittest

from support import MINIRUN, PREFIX, PRETEND_SSH, SCENARIO, Case, Result, Word, hello_from

# Tries to join with a short limit, and again with a long one once it has said so.
IMPATIENT = PREFIX / "tests/bin/impatient_member"


class OtherLaunchers(Case):
    def test_each_is_refused(self) -> None:
        for signs in (
            {"PMI_RANK": "1"},
            {"FLUX_JOB_SIZE": "2"},
            {"PALS_RANKID": "3"},
        ):
            result = self.spawn(SCENARIO, "hello", env=signs).finish()
            self.assertIn(f"{next(iter(signs))}=", result.err)
            self.assertIn("shows a launcher that minimpi cannot talk to", result.err)
            self.assertEqual((result.code != 0, result.out), (True, ""))

    def test_a_job_that_is_known_to_have_one_rank_runs(self) -> None:
        for signs in ({"OMPI_COMM_WORLD_SIZE": "1"}, {"SLURM_STEP_NUM_TASKS": "1"}):
            self.assert_prints(self.spawn(SCENARIO, "hello", env=signs).finish(), hello_from(1))

    def test_minirun_may_run_inside_one(self) -> None:
        outer = {"PMIX_NAMESPACE": "outer", "PMI_PORT": "localhost:1", "PMI_FD": "99"}
        self.assert_prints(self.minirun("-np", 2, SCENARIO, "hello", env=outer), hello_from(2))

    @unittest.skipUnless(shutil.which("mpiexec.hydra"), "needs MPICH's mpiexec.hydra")
    def test_hydra_may_run_inside_minirun(self) -> None:
        for way in ((), ("-pmi-port",)):
            result = self.minirun("-np", 2, "mpiexec.hydra", *way, "-n", 3, SCENARIO, "hello")
            self.assert_prints(result, hello_from(3) * 2)


class OtherLibraries(Case):
    def plant_library(self) -> dict[str, str]:
        """Returns an environment whose library path leads to another libmpi_abi."""
        empty = ("cc", "-shared", "-xc", "/dev/null", "-o", self.folder / "libmpi_abi.so.1")
        subprocess.run(empty, check=True)
        return {"LD_LIBRARY_PATH": str(self.folder)}

    def test_minirun_puts_its_own_first(self) -> None:
        result = self.minirun(
            "-np", 1, "printenv", "LD_LIBRARY_PATH", env={"LD_LIBRARY_PATH": "/x"}
        )
        self.assert_prints(result, [f"{PREFIX.resolve()}/lib/minirun:/x"])

    def test_the_library_path_does_not_displace_the_one_that_was_linked(self) -> None:
        source = self.folder / "app.c"
        source.write_text("int MPI_Finalize(void); int main(void) { return MPI_Finalize(); }")
        undefined = "-Wl,--allow-shlib-undefined"  # a sanitizer's functions
        subprocess.run(
            [PREFIX / "bin/minicc", undefined, source, "-o", self.folder / "app"], check=True
        )
        for program in (self.folder / "app", SCENARIO):
            loaded = self.spawn("ldd", program, env=self.plant_library()).finish().out
            self.assertIn(f"{PREFIX.resolve()}/lib/libmpi_abi.so.1", loaded)

    def test_minirun_notices_a_rank_that_runs_on_one(self) -> None:
        # What MPICH does in MPI_Init.
        other = (
            'import os; fd = int(os.environ["PMI_FD"]); os.write(fd, b"cmd=init"); os.read(fd, 9)'
        )
        result = self.minirun(
            "-np", 1, SCENARIO, "hello", ":", "-np", 1, sys.executable, "-c", other
        )
        self.assert_fails(result, 1, "rank 1: its MPI library is not this minimpi's")


class Descriptors(Case):
    def limited(self, limit: str, *words: Word) -> Result:
        return self.spawn("sh", "-c", f'ulimit {limit}; exec "$@"', "sh", MINIRUN, *words).finish()

    def all_pairs_limited(self, limit: str) -> Result:
        """Only the ranks have the limit."""
        rank = ("sh", "-c", f'ulimit {limit}; exec "$@"', "sh", SCENARIO, "workers")
        return self.minirun("-np", 40, "--transport", "tcp", *rank)

    def test_256_ranks_start_under_the_usual_limit(self) -> None:
        result = self.limited("-n 1024", "-np", 256, "--transport", "tcp", SCENARIO, "hello")
        self.assert_prints(result, hello_from(256))

    def test_a_rank_raises_its_soft_limit(self) -> None:
        self.assert_prints(self.all_pairs_limited("-Sn 24"), [])

    @unittest.skipIf(os.environ.get("TEST_SANITIZE"), "UBSan's type checks need free descriptors")
    def test_a_rank_at_its_hard_limit_names_one_that_is_enough(self) -> None:
        result = self.all_pairs_limited("-n 32")
        self.assertRegex(result.err, r"minirun: rank 0: .*out of descriptors.*`ulimit -n \d+`")
        self.assertEqual(result.code, 1)
        [needed] = re.findall(r"ulimit -n (\d+)", result.err)
        self.assert_prints(self.all_pairs_limited(f"-n {needed}"), [])

    def test_minirun_and_its_agents_name_a_limit_that_is_enough(self) -> None:
        hosts = ",".join(f"h{number}" for number in range(30))
        for what, job in (("30 ranks", ("-np", 30)), ("30 hosts", (*PRETEND_SSH, "-H", hosts))):
            result = self.limited("-n 64", *job, SCENARIO, "hello")
            self.assertEqual((result.code, result.out), (1, ""))
            [needed] = re.findall(rf"{what}.* need a limit on open files of (\d+)", result.err)
            self.assert_prints(
                self.limited(f"-n {needed}", *job, SCENARIO, "hello"), hello_from(30)
            )


class TimeLimits(Case):
    def test_a_member_may_give_up_waiting_for_minirun_and_try_again(self) -> None:
        go = self.folder / "go"
        late = ("sh", "-c", f'until [ -e {go} ]; do sleep 0.01; done; exec "$0"', IMPATIENT)
        job = self.start("-np", 1, IMPATIENT, 50, ":", "-np", 1, *late)
        self.assertIn(b"joined in time", job.stdout.readline())
        go.touch()
        self.assert_prints(job.finish(), ["joined 2"] * 2)


if __name__ == "__main__":
    unittest.main()
