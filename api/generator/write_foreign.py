"""Writes the generated part of a library with a foreign ABI: its entries, and a linker script that
gives them their names.

Usage: write_foreign.py FOLDER_OF_MPI_H FOLDER mpich|open_mpi [descriptors]

With `descriptors`, it also writes the procedures of MPICH's mpi_f08 that take buffers.
"""

import sys
from pathlib import Path

import foreign_symbols
from description import Call, Interface, matches, read_interface
from foreign_entries import CEntry, FortranEntry, define_integer_conversion
from foreign_symbols import Aliases, c_names, f08_names, f77_names
from fortran_calls import f08_calls, f08_name, f77_calls
from notes import Kind
from output import save

WRITTEN_BY_HAND = ("MPI_Abi_get_version",)

# The calls whose conversions are inlined. For the others that would only slow the build.
FREQUENT = """
    Send.* Recv.* Isend.* Irecv.* Sendrecv.* Iprobe.* Start.* Wait.* Waitall.* Test.* Get_count.*
    Barrier.* Bcast.* Reduce.* Allreduce.* Gather.* Scatter.* Allgather.* Alltoall.*
    Put.* Get.* Accumulate.* Fetch_and_op.* Win_flush.*
"""


class Library:
    def __init__(self, interface: Interface, is_mpich: bool, has_descriptors: bool) -> None:
        self.interface = interface
        self.is_mpich = is_mpich
        self.has_descriptors = has_descriptors
        self.definitions: list[str] = []
        self.frequent_definitions: list[str] = []
        self.aliases: Aliases = foreign_symbols.common_aliases()
        for call in interface.calls + interface.inline_calls:
            self.add_c(call)
        for call in f77_calls(interface):
            self.add_f77(call)
        for call in f08_calls(interface):
            self.add_f08(call)
        if is_mpich:
            self.aliases |= foreign_symbols.mpich_aliases(interface)
            self.add_refusals(foreign_symbols.MPICH_REFUSED)
        else:
            self.aliases |= foreign_symbols.open_mpi_aliases(interface)
            self.add_refusals(foreign_symbols.OPEN_MPI_REFUSED)

    def define(self, entry: FortranEntry, symbol: str) -> None:
        name = entry.call.name
        if name == entry.call.plain_name and matches(FREQUENT, name, ""):
            self.frequent_definitions.append(entry.define(symbol, "[[gnu::flatten]] "))
        else:
            self.definitions.append(entry.define(symbol))

    def add_c(self, call: Call) -> None:
        symbol = f"foreign_{call.name}"
        self.aliases |= c_names(call.name, symbol)
        if call.name.endswith(("_toint", "_fromint")):
            self.definitions.append(define_integer_conversion(call, symbol))
            older = call.name.replace("_toint", "_c2f").replace("_fromint", "_f2c")
            self.aliases |= c_names(older, symbol)
        elif call.name not in WRITTEN_BY_HAND:
            self.define(CEntry(call, self.interface.handles), symbol)

    def add_f77(self, call: Call) -> None:
        symbol = f"foreign_{call.name.lower()}_"
        self.define(FortranEntry(call), symbol)
        self.aliases |= f77_names(call.name, symbol)
        if call.having(Kind.POINTER):
            self.aliases |= f77_names(f"{call.name}_cptr", symbol)

    def add_f08(self, call: Call) -> None:
        """Open MPI passes buffers as addresses and has no large counts, so the older entries serve
        it. MPICH passes descriptors, and its version 4 calls the large-count forms _large."""
        is_large = call.name != call.plain_name
        takes_descriptors = self.is_mpich and bool(call.having(Kind.BUFFER))
        if (is_large and not self.is_mpich) or (takes_descriptors and not self.has_descriptors):
            return
        name = f08_name(call) if self.is_mpich else f"{call.name}_f08"
        symbol = f"foreign_{call.name.lower()}_"
        if is_large or takes_descriptors or call.having(Kind.DETACHED):
            symbol = f"foreign_{name.lower()}_"
            self.define(FortranEntry(call, f08=True), symbol)
        self.aliases |= f08_names(name, symbol)
        if is_large:
            self.aliases |= f08_names(name.replace("_c_f08", "_f08") + "_large", symbol)

    def add_refusals(self, names: dict[str, str]) -> None:
        for number, (symbol, name) in enumerate(names.items()):
            target = f"foreign_refusal_{number}"
            self.definitions.append(
                f'MINIMPI_FOREIGN int {target}() {{ return refuse_call("{name}"); }}\n'
            )
            self.aliases[symbol] = target

    def source(self, definitions: list[str]) -> list[str]:
        headers = ["foreign/arguments", "foreign/callbacks", "fortran/arguments", "fortran/strings"]
        headers += ["fortran/section"] if self.has_descriptors else []
        includes = [f'#include "api/{header}.hpp"' for header in headers]
        opening = ["namespace minimpi::foreign {", "using namespace fortran;"]
        return [*includes, *opening, *definitions, "}"]

    def pointers(self) -> list[str]:
        """The variables that mpi.h declares here, and what sets them: see api/foreign/abi.hpp."""
        names = [call.name for call in self.interface.calls]
        return [
            'extern "C" {',
            *(f"decltype({name}) {name};" for name in names),
            "}",
            "[[gnu::constructor]] static void link_all_calls() {",
            "  static constexpr minimpi::foreign::LinkedCall kCalls[] = {",
            *(f'    {{"P{name}", &{name}}},' for name in names),
            "  };",
            "  link_calls(kCalls, std::size(kCalls));",
            "}",
        ]


def main(c_include: str, folder: str, abi: str, *options: str) -> None:
    library = Library(read_interface(Path(c_include)), abi == "mpich", "descriptors" in options)
    save(Path(folder) / "entries.cpp", library.source(library.definitions) + library.pointers())
    save(Path(folder) / "frequent_entries.cpp", library.source(library.frequent_definitions))
    save(Path(folder) / "names.ld", [f"{name} = {to};" for name, to in library.aliases.items()])


if __name__ == "__main__":
    main(*sys.argv[1:])
