"""The C interface, through cffi, which lets go of the interpreter's lock for every call."""

import re
from pathlib import Path
from typing import Any

import cffi

# A pointer or a struct of the C interface.
CData = Any

_HERE = Path(__file__).parent

ffi = cffi.FFI()
ffi.cdef(
    re.sub(
        r"(?ms)^#ifdef __cplusplus.*?^#endif|^#[^\n]*",
        "",
        (_HERE / "minimpi.h").read_text(encoding="utf-8"),
    )
)
lib = ffi.dlopen(str(_HERE / "libminimpi.so"))


def text_of(pointer: CData) -> str:
    return bytes(ffi.string(pointer)).decode(errors="replace")


def constants(*names: str) -> dict[str, int]:
    """The values of MINIMPI_<NAME>, by name."""
    return {name: getattr(lib, f"MINIMPI_{name.upper()}") for name in names}
