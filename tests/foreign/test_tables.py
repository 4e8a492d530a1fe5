"""Holds the tables of api/foreign, and its libraries' symbols, to Open MPI's and MPICH's own."""

import re
import subprocess
import unittest
from pathlib import Path

from other_mpis import ALL, CONDA_MPICH, HERE, OPEN_MPI, OURS, Mpi
from support import Case

API = HERE.parents[1] / "api"
# What Open MPI 4.1's C header lacks, as Debian builds it.
NOT_IN_OPEN_MPI_4 = """
    MPI_COMM_TYPE_HW_GUIDED MPI_COMM_TYPE_HW_UNGUIDED MPI_COMPLEX4 MPI_ERRORS_ABORT
    MPI_ERR_PROC_ABORTED MPI_ERR_SESSION MPI_ERR_VALUE_TOO_LARGE MPI_INTEGER16 MPI_LOGICAL16
    MPI_REAL2 MPI_SESSION_NULL MPIX_ERR_PROC_FAILED MPIX_ERR_PROC_FAILED_PENDING MPIX_ERR_REVOKED
    MPIX_FT MPI_LB MPI_UB MPIX_C_FLOAT16 MPIX_C_SHORT_FLOAT_COMPLEX MPIX_CXX_SHORT_FLOAT_COMPLEX
    MPIX_BFLOAT16
"""


def rows_of(table: str) -> list[list[str]]:
    text = (API / "foreign" / table).read_text()
    return [row.split(", ") for row in re.findall(r"^[A-Z]+\((.*)\)$", text, re.MULTILINE)]


HANDLES = rows_of("handles.inc")
CONSTANTS = rows_of("constants.inc")


def symbols_of(*libraries: Path) -> dict[str, int]:
    """With the size of each variable, and 0 for a function."""
    command = ["nm", "-D", "--defined-only", "--portability", *libraries]
    lines = map(str.split, subprocess.check_output(command, text=True).splitlines())
    return {w[0]: int(w[3], 16) if w[1] in "BDR" and len(w) > 3 else 0 for w in lines if len(w) > 2}


def ours_for(mpi: Mpi) -> dict[str, int]:
    return symbols_of(OURS / mpi.library.name)


class Tables(Case):
    def assert_hold(self, mpi: Mpi, facts: list[str]) -> None:
        source = self.folder / "facts.c"
        source.write_text(
            "#include <mpi.h>\n#include <stdio.h>\n"
            + "int main(void) {\n"
            + "".join(f'if (!({fact})) puts("{fact}");\n' for fact in facts)
            + "}\n"
        )
        self.assertGreater(len(facts), 200)
        self.assert_prints(self.spawn(mpi.build("cc", source, self.folder / "facts")).finish(), [])

    def test_mpich_has_these_values(self) -> None:
        pairs = [row[:2] for row in HANDLES] + [row[1:3] for row in CONSTANTS]
        facts = [f"(int)(long){name} == (int){x}" for name, x in pairs if x != "kAbsent"]
        self.assert_hold(CONDA_MPICH, facts)

    def test_open_mpi_has_these_values(self) -> None:
        pairs = [(name, f"(void*)&{variable}") for name, _, variable, _ in HANDLES]
        pairs += [(name, value) for _, name, _, value in CONSTANTS if value != "kAbsent"]
        self.assert_hold(
            OPEN_MPI, [f"{a} == {b}" for a, b in pairs if a not in NOT_IN_OPEN_MPI_4.split()]
        )

    def test_open_mpi_has_these_integers_in_fortran(self) -> None:
        text = "".join(each.read_text() for each in OPEN_MPI.folders[0].glob("mpif*handles.h"))
        theirs = dict(re.findall(r"parameter \((\w+) *= *(\d+)\)", text))
        ours = {
            row[0]: row[3]
            for row in HANDLES
            if row[0] in theirs or row[0] not in NOT_IN_OPEN_MPI_4.split()
        }
        self.assertEqual(ours, {name: theirs.get(name) for name in ours})

    def test_fortran_has_the_same_constants_as_c(self) -> None:
        for mpi, column in ((CONDA_MPICH, 2), (OPEN_MPI, 3)):
            text = "".join(each.read_text() for each in mpi.folders[0].glob("mpif*.h")).upper()
            theirs = {a: int(b) for a, b in re.findall(r"PARAMETER \((\w+) *= *(-?\d+)\)", text)}
            rows = [row for row in CONSTANTS if row[1] in theirs and row[0] != "limit"]
            self.assertGreater(len(rows), 100)
            for family, name, value in ((row[0], row[1], int(row[column], 0)) for row in rows):
                is_higher = mpi is CONDA_MPICH and family == "keyval" and "INVALID" not in name
                self.assertEqual(theirs[name], value + is_higher, name)

    def test_every_predefined_handle_and_error_class_has_a_row(self) -> None:
        text = "".join(header.read_text() for header in (API / "c/include/mpi").glob("*.h"))
        kinds = "Comm|Datatype|Errhandler|File|Group|Info|Message|Op|Request|Session|Win"
        names = re.findall(rf"^#define (\w+) \(\(MPI_(?:{kinds})\)", text, re.MULTILINE)
        names += re.findall(r"^#define (MPIX?_(?:T_)?ERR_\w+) \d", text, re.MULTILINE)
        listed = {row[0] for row in HANDLES} | {row[1] for row in CONSTANTS}
        self.assertEqual(set(names) - listed, set())


class Symbols(unittest.TestCase):
    def test_every_call_is_there_in_c_and_in_fortran(self) -> None:
        # Neither the internals that have such names, nor the Fortran forms of the extensions.
        pattern = r"(P?MPI|MPIX)_[A-Z][a-z_0-9]+(?<!_f)(?<!_f08)|mpi_[a-z0-9_]+[a-z0-9](?<!_f90)_"
        for mpi in ALL:
            theirs = symbols_of(mpi.library, *mpi.fortran_libraries)
            calls = {name for name in theirs if re.fullmatch(pattern, name)}
            self.assertGreater(len(calls), 1500)
            self.assertEqual(calls - set(ours_for(mpi)), set(), mpi.name)

    def test_every_variable_of_open_mpis_header_is_there(self) -> None:
        names = re.findall(r"extern struct \w+ (\w+)", (OPEN_MPI.folders[0] / "mpi.h").read_text())
        self.assertGreater(len(names), 90)
        self.assertEqual(set(names) - set(ours_for(OPEN_MPI)), set())

    def test_variables_have_the_same_sizes(self) -> None:
        for mpi in ALL:
            theirs, ours = symbols_of(mpi.library, *mpi.fortran_libraries), ours_for(mpi)
            shared = [name for name, size in ours.items() if size != 0 and name in theirs]
            self.assertGreater(len(shared), 15)
            # Open MPI 4's own libraries disagree on the sizes of its two statuses.
            differ = [n for n in shared if ours[n] != theirs[n] and "fortran_status" not in n]
            self.assertEqual(differ, [], mpi.name)

    def test_no_call_of_the_standard_abi_shows_through(self) -> None:
        standard = {n for n in symbols_of(OURS / "../libmpi_abi.so.1") if "minimpi" not in n}
        for mpi in (OPEN_MPI, CONDA_MPICH):
            self.assertEqual(standard - set(ours_for(mpi)), set())


if __name__ == "__main__":
    unittest.main()
