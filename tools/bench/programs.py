"""Builds the benchmark's programs against one MPI, and runs them."""

import hashlib
import os
import re
import shlex
import subprocess
import textwrap
from functools import cached_property
from pathlib import Path

from implementations import BenchError, Command, Job, Mpi

SOURCES = Path(__file__).resolve().parent
FORTRAN_CASES = SOURCES / "fortran/cases.cpp"
FLAGS = ["-O3", "-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX"]


def launch(command: Command, arguments: list[str], output: int) -> subprocess.Popen[str]:
    return subprocess.Popen(
        command.words + arguments,
        env=os.environ | command.environment,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        text=True,
    )


def execute(command: Command, arguments: list[str], timeout: float | None = None) -> str:
    shown = textwrap.shorten(shlex.join(command.words + arguments), 300)
    with launch(command, arguments, subprocess.PIPE) as process:
        try:
            output, errors = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            process.terminate()  # unlike a kill, this lets the launcher end its ranks
            raise BenchError(f"{shown} took over {timeout:g} s") from None
    if process.returncode != 0:
        raise BenchError(f"{shown} exited with {process.returncode}:\n{errors}")
    return output


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:12]


def with_headers(source: Path) -> bytes:
    """The file's text, followed by that of the benchmark's own headers that it includes."""
    text = source.read_bytes()
    names = re.findall(rb'^#include "(.+)"', text, re.MULTILINE)
    return text + b"".join(with_headers(source.parent / name.decode()) for name in names)


def case_files(names: list[str] | None) -> list[Path]:
    """The files of cases/ whose names start with one of these; without names, all of them.
    The name "fortran" stands alone, and gives the cases that need each MPI's Fortran library."""
    if names == ["fortran"]:
        return [FORTRAN_CASES]
    files = sorted(SOURCES.glob("cases/*.cpp"))
    for name in names or []:
        if not any(file.name.startswith(name) for file in files):
            raise BenchError(f"no file in {SOURCES / 'cases'} starts with '{name}'")
    return [file for file in files if names is None or file.name.startswith(tuple(names))]


class Programs:
    """Each product is named after a digest of its sources. So nothing is built twice, and several
    checkouts can share one work folder."""

    def __init__(self, mpi: Mpi, work: Path, cases: list[Path]) -> None:
        self.mpi = mpi
        self._work = work
        self._cases = cases

    @cached_property
    def bench(self) -> Path:
        return self._link("bench", sorted(SOURCES.glob("*.cpp")) + self._cases, cxx=True)

    @cached_property
    def idle(self) -> Path:
        return self._link("idle", [SOURCES / "idle.c"], cxx=False)

    def run(self, job: Job, program: Path, arguments: list[str], timeout: float) -> str:
        return execute(self.mpi.launcher(job), [str(program), *arguments], timeout)

    def _link(self, name: str, sources: list[Path], cxx: bool) -> Path:
        objects = [str(self._compile(source, cxx)) for source in sources]
        compiler = self.mpi.compiler(cxx)
        if FORTRAN_CASES in sources:
            objects += [*map(str, self._fortran_steps()), "-lstdc++"]
            compiler = self.mpi.fortran_compiler()
        arguments = [*objects, *self.mpi.link_flags()]
        return self._make(f"{name}-{digest(shlex.join(arguments).encode())}", arguments, compiler)

    def _fortran_steps(self) -> list[Path]:
        source = FORTRAN_CASES.with_name("steps.F90")
        key = digest(bytes(self.mpi.prefix), source.read_bytes())

        def compile_as(name: str, *flags: str) -> Path:
            flags += (
                "-O3",
                f"-DPREFIX='{name}_'",
                f"-DMODULE_NAME={name}_steps",
                f"-J{self._work}",
            )
            arguments = [*flags, "-c", str(source)]
            return self._make(f"{name}-{key}.o", arguments, self.mpi.fortran_compiler())

        with_header = compile_as("mpif", "-fallow-argument-mismatch")
        try:
            return [with_header, compile_as("f08", "-DF08")]
        except BenchError:
            print(f"{self.mpi.name}: gfortran cannot use its mpi_f08, so mpif.h stands in")
            return [with_header, compile_as("f08", "-fallow-argument-mismatch")]

    def _compile(self, source: Path, cxx: bool) -> Path:
        flags = [*FLAGS, "-std=c++17"] if cxx else FLAGS
        key = digest(shlex.join([self.mpi.abi, *flags]).encode(), with_headers(source))
        arguments = [*flags, "-c", str(source)]
        return self._make(f"{source.stem}-{key}.o", arguments, self.mpi.compiler(cxx))

    def _make(self, name: str, arguments: list[str], compiler: Command) -> Path:
        product = self._work / name
        if not product.exists():
            self._work.mkdir(parents=True, exist_ok=True)
            compiler.words[:0] = shlex.split(os.environ.get("BENCH_COMPILER_LAUNCHER", ""))
            partial = self._work / f"{os.getpid()}-{name}"
            execute(compiler, [*arguments, "-o", str(partial)])
            partial.rename(product)
        return product
