"""Builds the benchmark's programs against one MPI, and runs them."""

import hashlib
import os
import shlex
import subprocess
import textwrap
from pathlib import Path

from implementations import BenchError, Command, Job, Mpi

SOURCES = Path(__file__).resolve().parent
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


def is_stale(product: Path, inputs: list[Path]) -> bool:
    return not product.exists() or any(i.stat().st_mtime > product.stat().st_mtime for i in inputs)


class Programs:
    def __init__(self, mpi: Mpi, work: Path) -> None:
        self.mpi = mpi
        digest = hashlib.sha256(bytes(mpi.prefix)).hexdigest()[:8]
        self.folder = work / f"{mpi.name}-{digest}"
        self.bench = self.folder / "minimpi-bench"
        self.idle = self.folder / "idle"

    def build(self) -> None:
        self._link(self.bench, sorted(SOURCES.rglob("*.cpp")), cxx=True)
        self._link(self.idle, [SOURCES / "idle.c"], cxx=False)

    def run(self, job: Job, program: Path, arguments: list[str], timeout: float) -> str:
        return execute(self.mpi.launcher(job), [str(program), *arguments], timeout)

    def _link(self, program: Path, sources: list[Path], cxx: bool) -> None:
        compiler = self.mpi.compiler(cxx)
        flags = [*FLAGS, "-std=c++17"] if cxx else FLAGS
        headers = list(SOURCES.rglob("*.h*"))
        objects = [self.folder / s.relative_to(SOURCES).with_suffix(".o") for s in sources]
        for source, product in zip(sources, objects, strict=True):
            if is_stale(product, [source, *headers]):
                product.parent.mkdir(parents=True, exist_ok=True)
                execute(compiler, [*flags, "-c", str(source), "-o", str(product)])
        if is_stale(program, objects):
            execute(compiler, [*map(str, objects), "-o", str(program), *self.mpi.link_flags()])
