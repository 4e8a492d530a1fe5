"""MPI's calls, callbacks and constants, as read from the C header and from notes.py.

Nothing here is particular to one language or ABI. A binding's generator starts from Interface.
"""

import re
from dataclasses import dataclass, field
from enum import Enum
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeVar

import notes
from notes import Kind, Use

T = TypeVar("T")

INTEGER_TYPES = ("int", "MPI_Aint", "MPI_Count", "MPI_Offset")
DECLARATION = re.compile(r"(const )?(\w+) ?(\**) ?(\w+)((?:\[\d*\])*)")


class Direction(Enum):
    IN = "in"
    OUT = "out"
    INOUT = "inout"


@dataclass(frozen=True)
class Parameter:
    name: str  # as in the standard
    type: str  # without const, stars and brackets
    kind: Kind
    direction: Direction
    by_value: bool
    is_array: bool
    row: str | None  # the 3 of ranges[][3]
    length: str | None  # see notes.LENGTHS
    root_only: bool
    family: str | None  # see notes.FAMILIES
    declaration: str = field(compare=False)  # in C


@dataclass(frozen=True)
class Call:
    """A call, or the type of a callback."""

    name: str
    result: str
    parameters: tuple[Parameter, ...]

    @property
    def plain_name(self) -> str:
        """The same for MPI_Send and its large-count form, MPI_Send_c."""
        return self.name.removesuffix("_c")

    def having(self, *kinds: Kind) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.kind in kinds]

    def has(self, name: str) -> bool:
        return any(parameter.name == name for parameter in self.parameters)

    @property
    def is_reduction(self) -> bool:
        """Whether its buffers must have the very datatype that the program gave."""
        return self.has("op") and not self.has("win")

    def use_of(self, buffer: Parameter) -> Use:
        otherwise = Use.REQUEST if self.has("request") else Use.CALL
        return look_up(notes.USES, self.name, buffer.name) or otherwise

    def shape_of(self, buffer: Parameter) -> tuple[Parameter, Parameter] | None:
        """The count and the datatype that cover the whole buffer, if there are such."""
        if matches(notes.DIVIDED, self.name, buffer.name):
            return None
        later = self.parameters[self.parameters.index(buffer) + 1 :]
        later = tuple(parameter for parameter in later if parameter.kind != Kind.BUFFER)
        return (later[0], later[1]) if len(later) > 1 and later[1].type == "MPI_Datatype" else None


@dataclass(frozen=True)
class Constant:
    name: str
    type: str  # "int", a handle's, or that of a special address such as MPI_IN_PLACE
    value: int


@dataclass(frozen=True)
class Interface:
    handles: list[str]
    constants: list[Constant]
    callbacks: list[Call]
    calls: list[Call]
    inline_calls: list[Call]  # the removed ones that the header itself defines


def matches(patterns: str, call: str, parameter: str) -> bool:
    whole = f"{call.removeprefix('MPI_').removesuffix('_c')}.{parameter}"
    return any(fnmatchcase(whole if "." in each else parameter, each) for each in patterns.split())


def look_up(table: dict[str, T], call: str, parameter: str) -> T | None:
    return next((value for key, value in table.items() if matches(key, call, parameter)), None)


def kind_of_type(type_name: str) -> Kind:
    if type_name in INTEGER_TYPES:
        return Kind.INTEGER
    if "_function" in type_name:
        return Kind.CALLBACK
    others = {"void": Kind.BUFFER, "char": Kind.STRING, "MPI_Status": Kind.STATUS}
    return others.get(type_name, Kind.HANDLE)


def read_parameter(call: str, declaration: str) -> Parameter:
    parts = DECLARATION.fullmatch(declaration)
    if parts is None:
        raise ValueError(f"{call}: cannot read the parameter '{declaration}'")
    const, type_name, stars, name, brackets = parts.groups()
    if matches(notes.ARRAY_OF, call, name):
        name = f"array_of_{name}"
    name = look_up(notes.STANDARD_NAMES, call, name) or name
    kind = look_up(notes.KINDS, call, name) or kind_of_type(type_name)
    by_value = not stars and not brackets
    if const or by_value or kind == Kind.CALLBACK or matches(notes.INPUTS, call, name):
        direction = Direction.IN
    else:
        direction = Direction.INOUT if matches(notes.UPDATED, call, name) else Direction.OUT
    is_array = bool(brackets) or name.startswith("array_of_") or kind == Kind.WEIGHTS
    return Parameter(
        name=name,
        type=type_name,
        kind=kind,
        direction=direction,
        by_value=by_value,
        is_array=is_array and kind != Kind.STRING,
        row=brackets[2:].strip("[]") or None,
        length=look_up(notes.LENGTHS, call, name),
        root_only=matches(notes.ROOT_ONLY, call, name),
        family=look_up(notes.FAMILIES, call, name),
        declaration=f"{const or ''}{type_name}{stars} {name}{brackets}",
    )


def read_calls(pattern: str, text: str) -> list[Call]:
    calls = []
    for result, name, listed in re.findall(pattern, text):
        declarations = [each for each in listed.split(", ") if each not in ("void", "...")]
        calls.append(Call(name, result, tuple(read_parameter(name, d) for d in declarations)))
    return calls


def read_constants(text: str) -> list[Constant]:
    known: dict[str, Constant] = {}
    for name, body in re.findall(r"^#define (MPIX?_[A-Z0-9_]+) (.+)$", text, re.MULTILINE):
        if body in known:
            known[name] = Constant(name, known[body].type, known[body].value)
        elif parts := re.fullmatch(r"\(?(?:\(([\w*]+)\))?(-?\d\w*)\)?", body):
            known[name] = Constant(name, parts[1] or "int", int(parts[2], 0))
    return list(known.values())


def read_interface(include: Path) -> Interface:
    """Reads mpi.h and the chapters beside it."""
    headers = [include / "mpi.h", *sorted(include.glob("mpi/*.h"))]
    text = "".join(header.read_text() for header in headers)
    text = re.sub(r" */\*.*?\*/", "", text, flags=re.DOTALL)
    flat = " ".join(text.split())
    return Interface(
        handles=re.findall(r"typedef struct MPI_ABI_\w+\* (\w+);", flat),
        constants=read_constants(text),
        callbacks=read_calls(r"typedef (\w+) (MPI_\w+)\((.*?)\);", flat),
        calls=read_calls(r"MINIMPI_API\((\w+), (MPIX?_\w+), \((.*?)\)\);", flat),
        inline_calls=read_calls(r"static __inline__ (int) (MPI_Type_\w+)\((.*?)\)", flat),
    )
