"""Lets signal handlers run while the main thread waits in the library."""

import atexit
import contextlib
import threading

from ._library import ffi, lib

# What a handler has raised, by thread, until the call that it interrupted has returned.
raised: dict[int, BaseException] = {}


def _run_handlers() -> int:
    """Python runs them on entering any function."""
    return 0


def _keep(_kind: object, exception: BaseException, _traceback: object) -> None:
    raised[threading.get_ident()] = exception


def raise_kept() -> None:
    if threading.get_ident() in raised:
        raise raised.pop(threading.get_ident()) from None


# cffi can make no callback where the system forbids executable memory.
with contextlib.suppress(MemoryError):
    _check = ffi.callback("int(void)", _run_handlers, error=1, onerror=_keep)
    lib.minimpi_set_interrupt_check(_check)
    atexit.register(lib.minimpi_set_interrupt_check, ffi.NULL)
