"""Where the other MPIs are, and how to build a program with one."""

import os
import platform
import subprocess
from dataclasses import dataclass
from pathlib import Path

from support import PREFIX, Word, skip_suite

HERE = Path(__file__).resolve().parent
OURS = PREFIX.resolve() / "lib/minirun/foreign"
MACHINE = f"{platform.machine()}-linux-gnu"
SYSTEM = Path("/usr/lib") / MACHINE
CONDA = Path(os.environ["TEST_ABI_REFERENCE"])
UNPACKED = Path(os.environ["TEST_UNPACKED"])


@dataclass(frozen=True)
class Mpi:
    name: str
    folders: tuple[Path, ...]  # of headers and modules
    library: Path
    fortran_libraries: tuple[Path, ...]
    link_flags: tuple[str, ...] = ()

    def build(self, compiler: str, source: Path, program: Path, *flags: Word) -> Path:
        libraries = [*(self.fortran_libraries if compiler == "gfortran" else ()), self.library]
        command = [compiler, "-w", *(f"-I{folder}" for folder in self.folders), source]
        command += [*map(str, flags), *libraries, *self.link_flags, "-o", program]
        subprocess.run(command, check=True, cwd=program.parent)
        return program


OPEN_MPI = Mpi(
    "open_mpi",
    (SYSTEM / "openmpi/include", SYSTEM / "fortran/gfortran-mod-15/openmpi"),
    SYSTEM / "libmpi.so.40",
    tuple(SYSTEM / f"libmpi_{x}.so.40" for x in ("usempif08", "usempi_ignore_tkr", "mpifh")),
)
DEBIAN_MPICH = Mpi(
    "debian_mpich",
    (UNPACKED / "usr/include" / MACHINE / "mpich",),
    SYSTEM / "libmpich.so.12",
    (SYSTEM / "libmpichfort.so.12",),
)
# As in all of conda's programs, the library's folder is a DT_RPATH.
CONDA_MPICH = Mpi(
    "conda_mpich",
    (CONDA / "include",),
    CONDA / "lib/libmpi.so.12",
    (CONDA / "lib/libmpifort.so.12",),
    (f"-Wl,--disable-new-dtags,-rpath,{CONDA}/lib",),
)
ALL = (OPEN_MPI, DEBIAN_MPICH, CONDA_MPICH)

if not all((mpi.folders[0] / "mpi.h").exists() and mpi.library.exists() for mpi in ALL):
    skip_suite("needs Open MPI and MPICH, as .ci/run installs them")
