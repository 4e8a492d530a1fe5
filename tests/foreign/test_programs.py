"""Programs that were built for Open MPI and MPICH run on minimpi: ours, and Debian's."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from other_mpis import ALL, CONDA_MPICH, DEBIAN_MPICH, HERE, OPEN_MPI, SYSTEM, UNPACKED
from support import PREFIX, Case, Result, Word

TRANSPORTS = ("shm", "tcp")
ON_MINIMPI = ["minimpi"] * 3


class InFolder(Case):
    def run_here(self, ranks: int, *words: Word) -> Result:
        return self.minirun("-np", ranks, "-wdir", self.folder, *words)


class InC(InFolder):
    programs: list[Path]
    later_programs: list[Path]

    @classmethod
    def setUpClass(cls) -> None:
        folder = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, folder)
        cls.programs, cls.later_programs = (
            [
                mpi.build("cc", HERE / f"{name}.c", folder / f"{name}-{mpi.name}", "-g")
                for mpi in (OPEN_MPI, CONDA_MPICH)
            ]
            for name in ("calls", "later_calls")
        )

    def test_every_kind_of_argument(self) -> None:
        for program in self.programs:
            for transport in TRANSPORTS:
                self.assert_prints(self.run_here(3, "--transport", transport, program), ON_MINIMPI)

    def test_spawning_and_connecting(self) -> None:
        for program in self.later_programs:
            self.assert_prints(self.run_here(2, program, "spawn"), ["minimpi"] * 4)

    def test_the_tool_interface_partitions_and_16_bit_numbers(self) -> None:
        for program in self.later_programs:
            self.assert_prints(self.run_here(3, program, "others"), ON_MINIMPI)

    def test_surviving_a_death(self) -> None:
        # Open MPI 4 lacks these calls.
        result = self.run_here(3, "--fault-tolerant", self.later_programs[1], "survive")
        self.assertEqual(result.out.split(), ["minimpi"] * 2, result.err)

    def test_ranks_of_three_abis_share_a_job(self) -> None:
        standard = self.folder / "standard"
        self.spawn(PREFIX / "bin/minicc", "-w", HERE / "calls.c", "-o", standard).finish()
        words: list[Word] = []
        for program in (*self.programs, standard):
            words += [":", "-np", 1, program, "basics"]
        self.assert_prints(self.minirun(*words[1:]), ON_MINIMPI)

    def test_the_code_of_an_abort_is_not_converted(self) -> None:
        for program in self.programs:
            self.assertEqual(self.run_here(3, program, "abort").code, 7)

    def test_diagnosis_names_the_programs_own_lines(self) -> None:
        for program in self.programs:
            self.assertRegex(self.run_here(3, program, "deadlock").err, r"MPI_Ssend.*calls\.c:\d+")
            self.assertRegex(self.run_here(3, "--check", program, "mismatch").err, "MPI_FLOAT")
            trace = self.folder / "trace.json"
            self.run_here(3, "--trace", trace, program, "basics")
            self.assertRegex(json.dumps(json.loads(trace.read_text())), r"calls\.c:\d+")

    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "needs two CPUs")
    def test_open_mpis_own_split_types(self) -> None:
        program = OPEN_MPI.build("cc", HERE / "split_types.c", self.folder / "split_types")
        cpus = sorted(os.sched_getaffinity(0))
        # Ranks 0 and 1 share a CPU, rank 2 has another, and rank 3 may run on both.
        places = (cpus[0], cpus[0], cpus[-1], f"{cpus[0]},{cpus[-1]}")
        words = [word for cpu in places for word in (":", "-np", 1, "taskset", "-c", cpu, program)]
        table = subprocess.getoutput("lscpu -p=CPU,CORE,SOCKET,NODE").splitlines()
        rows = {row[0]: row for row in (line.split(",") for line in table)}
        alike = [a == b for a, b in zip(rows[str(cpus[0])], rows[str(cpus[-1])], strict=True)]
        expected = [
            " ".join(["4" if is_shared else apart for is_shared in alike] + ["4", "4"])
            for apart in "2211"
        ]
        self.assert_prints(self.minirun(*words[1:]), expected)
        self.assert_prints(self.run_here(2, "--transport", "tcp", program), ["1 1 1 1 1 2"] * 2)

    def test_what_open_mpis_header_adds_to_a_cxx_program(self) -> None:
        source = self.folder / "program.cpp"
        source.write_text("#include <mpi.h>\nint main() { MPI_Init(0, 0); return MPI_Finalize(); }")
        flags = (SYSTEM / "libmpi_cxx.so.40", "-Wl,-z,now")
        program = OPEN_MPI.build("c++", source, self.folder / "program", *flags)
        self.assert_prints(self.run_here(2, program), [])


@unittest.skipUnless((PREFIX / "include/mpi.mod").exists(), "needs a build with Fortran")
class InFortran(InFolder):
    def test_every_kind_of_argument(self) -> None:
        # The modules from conda need a later gfortran.
        forms = [(mpi, "-fallow-argument-mismatch") for mpi in ALL]
        forms += [(mpi, f"-DUSE_{x}") for mpi in (OPEN_MPI, DEBIAN_MPICH) for x in ("MPI", "F08")]
        for mpi, form in forms:
            with self.subTest(mpi=mpi.name, form=form):
                flags = (form, "-ffree-line-length-none")
                program = mpi.build("gfortran", HERE / "calls.F90", self.folder / "calls", *flags)
                self.assert_prints(self.run_here(3, program), ON_MINIMPI)


class Packaged(InFolder):
    def test_netpipe_in_c(self) -> None:
        for name in ("NPopenmpi", "NPmpich2"):
            for transport in TRANSPORTS:
                program = (UNPACKED / "usr/bin" / name, "-i", "-n", 3, "-u", 70000)
                result = self.run_here(2, "--transport", transport, *program)
                self.assertEqual(result.code, 0, result.err)
                self.assertRegex(result.err + result.out, r"6553\d bytes.*Integrity check passed")

    def test_the_blacs_tester_in_fortran(self) -> None:
        # Only its point-to-point tests, and only of doubles.
        choices = ["'title'", "6", "'unused'", "'T'", "'F'", "'F'", "'F'", "1", "'D'", "0", ""]
        (self.folder / "bt.dat").write_text("\n".join(choices))
        for name in ("openmpi", "mpich"):
            folder = SYSTEM / f"scalapack/{name}-tests/BLACS"
            shutil.copy(folder / "sdrv.dat", self.folder)
            for transport in TRANSPORTS:
                result = self.run_here(4, "--transport", transport, folder / "xFbtest")
                self.assertEqual(result.code, 0, result.err)
                self.assertRegex(result.out, r" 50 PASSED, +25 SKIPPED, +0 FAILED")


if __name__ == "__main__":
    unittest.main()
