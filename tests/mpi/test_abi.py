"""Holds the header, the exported symbols and docs/mpi.md to each other, and to MPICH's ABI."""

import os
import re
import subprocess
import tempfile
import unittest
from fnmatch import fnmatchcase
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
INCLUDE = SOURCE / "api/c/include"
PREFIX = Path(os.environ["TEST_PREFIX"])
COMPILER = os.environ["TEST_CC"]
REFERENCE = os.environ["TEST_ABI_REFERENCE"]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def declared_in(*headers: Path) -> set[str]:
    text = "".join(header.read_text() for header in headers)
    return set(re.findall(r"^MINIMPI_API\(\w+, (\w+),", text, re.MULTILINE))


CALLS = declared_in(*INCLUDE.glob("mpi/*.h"))
STANDARD_CALLS = {call for call in CALLS if call.startswith("MPI_")}
FOR_BINDINGS = set(
    re.findall(r"\b(minimpi_\w+)\(", (SOURCE / "api/c/binding_support.hpp").read_text())
)


class Exports(unittest.TestCase):
    def test_each_call_is_a_weak_alias_of_its_twin_and_nothing_else_is_exported(self) -> None:
        listing = output_of("nm", "-D", "--defined-only", PREFIX / "lib/libmpi_abi.so.1")
        symbols = {name: (at, kind) for at, kind, name in map(str.split, listing.splitlines())}
        self.assertEqual(set(symbols), CALLS | {f"P{call}" for call in CALLS} | FOR_BINDINGS)
        for call in CALLS:
            self.assertEqual(symbols[call], (symbols[f"P{call}"][0], "W"), call)

    def test_the_manual_says_what_works(self) -> None:
        manual = (SOURCE / "docs/mpi.md").read_text()
        table = manual[manual.index("| Chapter |") :].split("\n\n")[0]
        listed = {call for call in CALLS if call.endswith(("_toint", "_fromint"))}
        for pattern in re.findall(r"`(\w[\w*]*)`", table):
            calls = {c for c in CALLS if fnmatchcase(c.removesuffix("_c"), f"MPI_{pattern}")}
            self.assertTrue(calls, pattern)
            listed |= calls
        self.assertEqual(listed, STANDARD_CALLS)


@unittest.skipUnless(REFERENCE, "MINIMPI_ABI_REFERENCE is not set")
class AgainstMpich(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.header = Path(REFERENCE) / "include/mpi_abi.h"
        self.text = re.sub(r"/\*.*?\*/", "", self.header.read_text(), flags=re.DOTALL)

    def run_with(self, header: Path, program: str) -> list[str]:
        source, binary = self.folder / "program.c", self.folder / "program"
        source.write_text(
            f'#include <stddef.h>\n#include <stdio.h>\n#include "{header}"\n{program}'
        )
        output_of(COMPILER, "-std=c11", "-Werror", source, "-o", binary)
        return output_of(binary).splitlines()

    def test_constants_have_the_same_values_and_types(self) -> None:
        names = re.findall(r"^(?:#define|   ) (MPI_[A-Z0-9_]+) +\S", self.text, re.MULTILINE)
        self.assertGreater(len(names), 300)
        types = re.findall(r"^typedef struct \w+\* (\w+);", self.text, re.MULTILINE)
        types += ["int", "long", "void*", "int*", "char**", "char***", "MPI_Status*"]
        kinds = "".join(f'{kind}: "{kind}", ' for kind in types)
        fields = ("MPI_SOURCE", "MPI_TAG", "MPI_ERROR")
        names += [f"offsetof(MPI_Status, {field})" for field in fields]
        names += ["sizeof(MPI_Status)", "(MPI_Aint)-1", "(MPI_Count)-1", "(MPI_Offset)-1"]
        lines = "".join(
            f'printf("{name} %ld %s\\n", (long)({name}), _Generic({name}, {kinds}default: ""));\n'
            for name in names
        )
        program = f"int main(void) {{\n{lines}}}\n"
        theirs = self.run_with(self.header, program)
        self.assertEqual(self.run_with(INCLUDE / "mpi.h", program), theirs)

    def test_calls_and_callbacks_have_the_same_signatures(self) -> None:
        calls = re.findall(r"^(\w+) (MPI_\w+)(\(.*\));", self.text, re.MULTILINE)
        callbacks = re.findall(r"^typedef (\w+) \((MPI_\w+)\)(\(.*\));", self.text, re.MULTILINE)
        self.assertEqual({name for _, name, _ in calls}, STANDARD_CALLS)
        checks = "".join(
            f"_Static_assert(__builtin_types_compatible_p(__typeof__({name}), {result}{rest}),"
            f'"{name} differs");\n'
            for result, name, rest in calls + callbacks
        )
        self.run_with(INCLUDE / "mpi.h", f"{checks}int main(void) {{}}\n")

    def test_its_binaries_run_on_this_library(self) -> None:
        binary = self.folder / "lifetime"
        wrapper = Path(REFERENCE) / "bin/mpicc_abi"
        output_of(wrapper, f"-cc={COMPILER}", Path(__file__).with_name("lifetime.c"), "-o", binary)
        minirun = (PREFIX / "bin/minirun", "-np", "2", binary)
        self.assertEqual(output_of(*minirun, "freed-send"), "got 7\n")
        self.assertRegex(output_of(*minirun, "version"), "^minimpi ")


if __name__ == "__main__":
    unittest.main()
