"""Finds the memory and the element type of an array or a tensor, and copies nothing."""

from typing import Any, NamedTuple

from ._library import CData, constants, ffi

# Anything with the buffer protocol, such as a NumPy array or a bytearray, or a CPU tensor.
Buffer = Any

_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_TYPES = constants(
    "bool", *_INTEGERS, "float16", "bfloat16", "float32", "float64", "complex64", "complex128"
)
BYTE = _TYPES["uint8"]

# The formats of the buffer protocol, whose sizes it gives apart.
_KINDS = {"int": "bhilqn", "uint": "BHILQNc", "float": "efd", "complex": ("Zf", "Zd")}
_FORMATS = {
    (order + letter, size): _TYPES[f"{kind}{8 * size}"]
    for kind, letters in _KINDS.items()
    for letter in letters
    for order in ("", "@", "=", "<")
    for size in (1, 2, 4, 8, 16)
    if f"{kind}{8 * size}" in _TYPES
} | {(order + "?", 1): _TYPES["bool"] for order in ("", "@", "=", "<")}
_TENSOR_TYPES = {f"torch.{name}": value for name, value in _TYPES.items()}


class Memory(NamedTuple):
    pointer: CData
    bytes: int
    element_size: int
    type: int | None  # None unless its elements are numbers
    owner: object


NOTHING = Memory(ffi.NULL, 0, 1, BYTE, None)


def memory_of(data: Buffer, *, writable: bool) -> Memory:
    if data is None:
        return NOTHING
    if hasattr(data, "data_ptr"):
        return _memory_of_tensor(data)
    view = memoryview(data)
    if not view.c_contiguous:
        raise ValueError("the array is not contiguous in row-major order")
    if writable and view.readonly:
        raise ValueError("the buffer is read-only")
    kind = _FORMATS.get((view.format, view.itemsize))
    if kind is None and "O" in "".join(view.format.split(":")[::2]):
        raise TypeError("an array of Python objects means nothing in another process")
    return Memory(ffi.from_buffer(view), view.nbytes, view.itemsize, kind, view)


def _memory_of_tensor(tensor: Any) -> Memory:
    if not tensor.is_cpu:
        raise ValueError(f"the tensor is on {tensor.device}, not on the CPU")
    if not tensor.is_contiguous() or tensor.is_conj() or tensor.is_neg():
        raise ValueError("the tensor is not contiguous, or is a conjugate or negative view")
    size = tensor.element_size()
    kind = _TENSOR_TYPES.get(str(tensor.dtype))
    return Memory(ffi.cast("void*", tensor.data_ptr()), tensor.numel() * size, size, kind, tensor)
