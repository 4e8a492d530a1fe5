"""Writes the generated part of the Fortran bindings.

Usage: write_fortran.py FOLDER_OF_MPI_H SOURCE_FOLDER INCLUDE_FOLDER
"""

import sys
from pathlib import Path

from description import read_interface
from fortran_entries import write_entries
from fortran_modules import write_handle_types, write_mpi, write_mpi_f08, write_mpif_h
from output import save


def main(c_include: Path, sources: Path, include: Path) -> None:
    interface = read_interface(c_include)
    handle_types, comparisons = write_handle_types(interface)
    save(sources / "entries.cpp", [write_entries(interface)])
    save(sources / "handle_types.inc", handle_types)
    save(sources / "handle_comparisons.inc", comparisons)
    save(sources / "mpi.inc", write_mpi(interface))
    save(sources / "mpi_f08.inc", write_mpi_f08(interface))
    save(include / "mpif.h", write_mpif_h(interface, with_interfaces=True))
    save(include / "no-interfaces/mpif.h", write_mpif_h(interface, with_interfaces=False))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
