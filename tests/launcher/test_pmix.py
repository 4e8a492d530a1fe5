"""Joining through a real PMIx server: Open MPI's mpirun, and prterun where it is installed."""

import os
import shutil
import unittest

from support import PREFIX, SCENARIO, Case, Job, Word, hello_from, require_programs

# The library keeps some memory to the end, and was not built for the thread sanitizer.
FOR_SANITIZERS = {
    "ASAN_OPTIONS": "detect_leaks=0",
    "TSAN_OPTIONS": "ignore_noninstrumented_modules=1",
}


class OpenMpi(Case):
    launcher: tuple[str, ...] = ("mpirun.openmpi", "--oversubscribe")

    def launch(self, *words: Word, **env: str) -> Job:
        env |= FOR_SANITIZERS | {"TMPDIR": str(self.folder)}
        return self.spawn(*self.launcher, "--allow-run-as-root", *words, env=env)

    def test_ranks_join(self) -> None:
        hello = (SCENARIO, "hello")
        for transport in ("shm", "tcp"):
            job = self.launch("-n", 1, *hello, ":", "-n", 3, *hello, MINIMPI_TRANSPORT=transport)
            self.assert_prints(job.finish(), hello_from(4))

    def test_abort_ends_the_job_with_its_code(self) -> None:
        result = self.launch("-n", 1, SCENARIO, "leave", "abort", 42).finish()
        self.assertIn("rank 0: MPI_Abort", result.err)
        self.assertEqual(result.code, 42)

    def test_a_child_of_a_rank_runs_alone(self) -> None:
        result = self.launch("-n", 2, SCENARIO, "system", f"'{SCENARIO}' hello").finish()
        self.assert_prints(result, hello_from(1))

    def test_ranks_end_with_their_server(self) -> None:
        wrapper = ("sh", "-c", '"$@"; exit $?', "sh")
        job = self.launch("-n", 2, *wrapper, SCENARIO, "hold", self.folder / "never")
        job.ready(2)
        job.process.kill()
        job.finish()
        self.assertEqual(job.processes(), [])

    def test_a_limit_holds_while_a_rank_stays_away(self) -> None:
        member = PREFIX / "tests/bin/impatient_member"
        job = self.launch("-n", 1, member, 50, ":", "-n", 1, "sleep", 600)
        self.assertIn(b"did not come in time", job.stdout.readline())


@unittest.skipUnless(shutil.which("prterun"), "needs prterun")
class Prrte(OpenMpi):
    launcher = ("prterun", "--map-by", ":oversubscribe")


class NoServer(Case):
    def test_a_rank_never_runs_alone(self) -> None:
        signs = FOR_SANITIZERS | {"PMIX_NAMESPACE": "gone", "PMIX_RANK": "0"}
        for more, complaint in (
            ({}, r"cannot reach the server .*PMIX_NAMESPACE=gone: .*, says /.*libpmix"),
            ({"MINIRUN_SOCKET": "outer"}, "cannot reach the server"),
            ({"MINIMPI_LAUNCH_PMIX_LIBRARY": os.devnull}, f"cannot be loaded .{os.devnull}"),
        ):
            result = self.spawn(SCENARIO, "hello", env=signs | more).finish()
            self.assertRegex(result.err, complaint)
            self.assertEqual((result.code != 0, result.out), (True, ""))


if __name__ == "__main__":
    require_programs("mpirun.openmpi")
    unittest.main()
