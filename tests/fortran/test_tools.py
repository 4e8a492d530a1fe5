"""The wrapper, the library's symbols, the description of the calls, and reports."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
PREFIX = Path(os.environ["TEST_PREFIX"])
REFERENCE = os.environ["TEST_ABI_REFERENCE"]
SANITIZE = [f"-fsanitize={kinds}" for kinds in [os.environ["TEST_SANITIZE"]] if kinds]

sys.path.insert(0, str(SOURCE / "api/generator"))
from description import read_calls, read_interface  # noqa: E402

INTERFACE = read_interface(SOURCE / "api/c/include")

TWO_TYPES = """
      include 'mpif.h'
      integer i(2), ierr
      real x
      call MPI_BCAST(i, 2, MPI_INTEGER, 0, MPI_COMM_SELF, ierr)
      call MPI_BCAST(x, 1, MPI_REAL, 0, MPI_COMM_SELF, ierr)
      call MPI_WAIT(i, MPI_STATUS_IGNORE, ierr)
      call MPI_WAIT(i(1), MPI_STATUS_IGNORE, ierr)
      call MPI_WAIT(ierr, MPI_STATUS_IGNORE, ierr)
      end
"""

PLUGIN = """integer function total() bind(C)
  use mpi
  integer :: number, ierror
  number = 5
  call MPI_Allreduce(MPI_IN_PLACE, number, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_SELF, ierror)
  total = number
end function
"""

DEADLOCK = """program stuck
  use {module}
  integer :: data(4), ierror
  call MPI_Init(ierror)
  call MPI_Recv(data(::2), 2, MPI_INTEGER, MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, &
                MPI_STATUS_IGNORE, ierror)
end program
"""


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


class Description(unittest.TestCase):
    def test_every_call_has_its_symbols(self) -> None:
        listing = run("nm", "-D", "--defined-only", PREFIX / "lib/libmpifort_abi.so.1").stdout
        symbols = {line.split()[-1] for line in listing.splitlines()}
        names = {call.plain_name.lower() for call in INTERFACE.calls}
        names = {name for name in names if not re.search("^mpi_t_|_toint|_fromint", name)}
        self.assertGreater(len(names), 400)
        for name in names | {f"p{name}" for name in names}:
            self.assertIn(f"{name}_", symbols)
            if not re.match("p?mpi_(attr|keyval)_", name):
                self.assertTrue({f"{name}_f08_", f"{name}_f08ts_", f"{name}_f08ts"} & symbols, name)

    @unittest.skipUnless(REFERENCE, "MINIMPI_ABI_REFERENCE is not set")
    def test_parameters_have_the_standard_names(self) -> None:
        header = (Path(REFERENCE) / "include/mpi_abi.h").read_text()
        theirs = {
            name: re.findall(r"(\w+)(?:\[\d*\])*(?:,|$)", listed.replace("indx", "index"))
            for name, listed in re.findall(r"^\w+ (MPI_\w+)\((.*)\);", header, re.MULTILINE)
        }
        theirs["MPI_Precv_init"][4] = "source"  # MPICH's header calls it dest
        for call in INTERFACE.calls:
            if call.parameters and not re.search("^MPI_T_|^MPIX_|_toint|_fromint", call.name):
                with self.subTest(call.name):
                    self.assertEqual([p.name for p in call.parameters], theirs[call.name])

    def test_a_declaration_that_it_cannot_read_is_named(self) -> None:
        with self.assertRaisesRegex(ValueError, "MPI_New.*unsigned long n"):
            read_calls(r"(\w+) (\w+)\((.*)\)", "int MPI_New(unsigned long n)")


class Programs(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.program = self.folder / "program"

    def build(self, name: str, text: str, *flags: str) -> subprocess.CompletedProcess[str]:
        (self.folder / name).write_text(text)
        source = self.folder / name
        return run(PREFIX / "bin/mpif90", *SANITIZE, *flags, source, "-o", self.program)

    def test_mpif_h_takes_several_types_without_a_word(self) -> None:
        for name, *flags in (
            ("old.f", "-pedantic", "-fimplicit-none", "-fdefault-real-8"),
            ("old.F", "-ffixed-line-length-132"),
            ("new.f90", "-std=f2003"),
        ):
            result = self.build(name, TWO_TYPES, *flags)
            self.assertEqual((result.returncode, result.stdout), (0, ""))

    def test_mpif_h_refuses_what_would_corrupt_memory(self) -> None:
        result = self.build("short.f", TWO_TYPES.replace(", ierr)", ")"))
        self.assertIn("Missing actual argument", result.stdout)
        result = self.build("wide.f", TWO_TYPES, "-fdefault-integer-8", "-fno-range-check")
        self.assertIn("Kind 0 not supported", result.stdout)
        self.assertNotEqual(result.returncode, 0)

    def test_a_program_may_declare_the_calls_itself_with_the_usual_flag(self) -> None:
        text = TWO_TYPES.replace("real x", "real x\n      external MPI_BCAST")
        self.assertEqual(self.build("own.f", text, "-fallow-argument-mismatch").returncode, 0)

    @unittest.skipIf(SANITIZE, "Python cannot load a sanitized library")
    def test_libraries_that_are_loaded_apart_share_the_sentinels(self) -> None:
        for name in ("a.so", "b.so"):
            self.build("plugin.f90", PLUGIN, "-shared", "-fPIC")
            self.program.rename(self.folder / name)
        script = "import ctypes, sys; a, b = map(ctypes.CDLL, sys.argv[1:]); a.MPI_Init(None, None)"
        script += "; print(a.total(), b.total()); a.MPI_Finalize()"
        result = run(sys.executable, "-c", script, self.folder / "a.so", self.folder / "b.so")
        self.assertEqual(result.stdout, "5 5\n")

    def test_queries_name_both_libraries(self) -> None:
        words = shlex.split(run(PREFIX / "bin/mpifort", "-showme:link").stdout)
        self.assertEqual(words[-2:], ["-lmpifort_abi", "-lmpi_abi"])

    def test_a_deadlock_report_gives_the_fortran_line(self) -> None:
        for module in ("mpi", "mpi_f08"):
            self.build("stuck.f90", DEADLOCK.format(module=module), "-g")
            result = run(PREFIX / "bin/minirun", "-np", "2", "--timeout", "60", self.program)
            self.assertRegex(result.stdout, r"MPI_Recv\(.*tag 7.*\) at stuck\.f90:[56]")

    def test_a_trace_has_the_calls_of_the_program_alone(self) -> None:
        text = "use mpi_f08\ntype(MPI_Comm) :: comm\ncall MPI_Init()\n"
        text += "call MPI_Comm_dup(MPI_COMM_WORLD, comm)\ncall MPI_Barrier(comm)\n"
        self.build("traced.f90", text + "call MPI_Finalize()\nend\n")
        trace = self.folder / "trace.json"
        run(PREFIX / "bin/minirun", "-np", "2", "--trace", trace, self.program)
        self.assertIn("MPI_Barrier", trace.read_text())
        self.assertNotIn("fromint", trace.read_text())

    def test_a_trace_gives_the_fortran_line(self) -> None:
        trace = self.folder / "trace.json"
        for header in ("include 'mpif.h'", "use mpi", "use mpi_f08"):
            text = f"{header}\ncall MPI_Init(i)\n" + "call MPI_Barrier(MPI_COMM_WORLD, i)\n" * 2
            self.build("lines.f90", text + "call MPI_Finalize(i)\nend\n", "-g")
            run(PREFIX / "bin/minirun", "-np", "1", "--trace", trace, self.program)
            events = json.loads(trace.read_text())["traceEvents"]
            places = [event["args"]["place"] for event in events if event["name"] == "MPI_Barrier"]
            self.assertEqual(places, ["lines.f90:3", "lines.f90:4"], header)


if __name__ == "__main__":
    unittest.main()
