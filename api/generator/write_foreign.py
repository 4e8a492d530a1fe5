"""Writes the generated part of a library with a foreign ABI: its entries, and a linker script that
gives them their names.

Usage: write_foreign.py FOLDER_OF_MPI_H FOLDER mpich|open_mpi [descriptors]

With `descriptors`, it also writes the procedures of MPICH's mpi_f08 that take buffers.
"""

import sys
from pathlib import Path

import foreign_symbols
from description import Call, Interface, read_interface
from foreign_entries import CEntry, FortranEntry, define_integer_conversion
from foreign_symbols import Aliases, c_names, f08_names, f77_names
from fortran_calls import f08_calls, f08_name, f77_calls
from notes import Kind
from output import save

WRITTEN_BY_HAND = ("MPI_Abi_get_version",)


class Library:
    def __init__(self, interface: Interface, is_mpich: bool, has_descriptors: bool) -> None:
        self.interface = interface
        self.is_mpich = is_mpich
        self.has_descriptors = has_descriptors
        self.definitions: list[str] = []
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

    def add_c(self, call: Call) -> None:
        symbol = f"foreign_{call.name}"
        self.aliases |= c_names(call.name, symbol)
        if call.name.endswith(("_toint", "_fromint")):
            self.definitions.append(define_integer_conversion(call, symbol))
            older = call.name.replace("_toint", "_c2f").replace("_fromint", "_f2c")
            self.aliases |= c_names(older, symbol)
        elif call.name not in WRITTEN_BY_HAND:
            self.definitions.append(CEntry(call, self.interface.handles).define(symbol))

    def add_f77(self, call: Call) -> None:
        symbol = f"foreign_{call.name.lower()}_"
        self.definitions.append(FortranEntry(call).define(symbol))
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
            self.definitions.append(FortranEntry(call, f08=True).define(symbol))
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

    def source(self) -> list[str]:
        headers = ["foreign/arguments", "foreign/callbacks", "fortran/arguments", "fortran/strings"]
        headers += ["fortran/section"] if self.has_descriptors else []
        names = [call.name for call in self.interface.calls]
        return [
            *(f'#include "api/{header}.hpp"' for header in headers),
            'extern "C" {',
            *(f"decltype({name}) {name};" for name in names),
            "}",
            "namespace minimpi::foreign {",
            "using namespace fortran;",
            "constexpr LinkedCall kCalls[] = {",
            *(f'  {{"P{name}", &{name}}},' for name in names),
            "};",
            "[[gnu::constructor]] static void link() { link_calls(kCalls, std::size(kCalls)); }",
            *self.definitions,
            "}",
        ]


def main(c_include: str, folder: str, abi: str, *options: str) -> None:
    library = Library(read_interface(Path(c_include)), abi == "mpich", "descriptors" in options)
    save(Path(folder) / "entries.cpp", library.source())
    save(Path(folder) / "names.ld", [f"{name} = {to};" for name, to in library.aliases.items()])


if __name__ == "__main__":
    main(*sys.argv[1:])
