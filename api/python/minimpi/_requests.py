"""How an operation is run to its end, or started and later awaited."""

import asyncio
import copy
import functools
import os
import threading
from collections.abc import Callable, Generator, Sequence
from typing import Any, Generic, ParamSpec, TypeVar, cast

from ._errors import Error, exception_for, raise_error
from ._library import CData, ffi, lib
from ._signals import raise_kept, raised

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Call(Generic[Result]):
    """A function of the C interface with its arguments, all but the last two."""

    __slots__ = ("arguments", "function", "memory", "names", "result", "seconds")

    def __init__(
        self,
        function: Callable[..., CData],
        arguments: tuple[object, ...],
        timeout: float | None,
        result: Callable[[], Result],
        names: Sequence[str] = (),
        memory: object = None,
    ) -> None:
        self.function = function
        self.arguments = arguments
        self.seconds = seconds_for(timeout)
        self.result = result
        self.names = names
        self.memory = memory  # what must stay until the operation has ended

    def begin(self, request: CData) -> None:
        try:
            error = self.function(*self.arguments, self.seconds, request)
        finally:
            self.arguments = ()  # A traceback or a request must not keep the group from closing.
        if error:
            raise_error(error, self.names)

    def run(self) -> Result:
        try:
            self.begin(ffi.NULL)
            return self.result()
        finally:
            if raised:
                raise_kept()


def seconds_for(timeout: float | None) -> float:
    return -1.0 if timeout is None else float(max(timeout, 0.0))


class Request(Generic[Result]):
    """An operation under way, which may be awaited. Dropping it cancels it."""

    _handle: CData = None  # None once the result or the error has been taken from it
    _eventfd: int | None = None
    _error: Error | None = None
    _result: Result

    def __init__(self, call: Call[Result]) -> None:
        self._call = call
        self._settling = threading.Lock()
        process, getpid, free = os.getpid(), os.getpid, lib.minimpi_free_request
        place = ffi.new("minimpi_request**")
        call.begin(place)
        # At exit the module's names may be gone. A forked child must leave its parent's alone.
        self._handle = ffi.gc(place[0], lambda own: free(own) if getpid() == process else None)

    def __del__(self, release: Callable[[CData], None] = ffi.release, system: Any = os) -> None:
        if self._handle is not None:
            release(self._handle)
        if self._eventfd is not None:
            system.close(self._eventfd)

    def test(self) -> bool:
        """Makes progress, and says whether it has ended, well or badly."""
        return (handle := self._handle) is None or bool(lib.minimpi_test(handle))

    def cancel(self) -> None:
        if (handle := self._handle) is not None:
            lib.minimpi_cancel(handle)

    def wait(self) -> Result:
        """If a signal's handler raises meanwhile, as for Ctrl-C, the request is cancelled."""
        try:
            self._settle()
        except BaseException:
            self.cancel()
            raise
        finally:
            if raised:
                raise_kept()
        if self._error is not None:
            raise copy.copy(self._error)
        return self._result

    def _settle(self) -> None:
        with self._settling:
            if self._handle is not None:
                if error := lib.minimpi_wait(self._handle):
                    self._error = exception_for(error, self._call.names)
                else:
                    self._result = self._call.result()
                self._handle = None

    def __await__(self) -> Generator[Any, None, Result]:
        return self._finish().__await__()

    async def _finish(self) -> Result:
        # Yielding once keeps a loop of quick operations from starving the other tasks.
        try:
            await asyncio.sleep(0)
            if not self.test():
                await _readable(self._notifier())
        except asyncio.CancelledError:
            self.cancel()
            raise
        return self.wait()

    def _notifier(self) -> int:
        if self._eventfd is None:
            handle = self._handle
            ended = int(handle is None)
            self._eventfd = int(cast(Any, os).eventfd(ended))  # which mypy 1.0 does not know
            if not ended and (error := lib.minimpi_notify(handle, self._eventfd)):
                raise_error(error, ())
        return self._eventfd


async def _readable(descriptor: int) -> None:
    # A loop keeps one reader for each descriptor, so each task waits on a copy.
    loop, own, ready = asyncio.get_running_loop(), os.dup(descriptor), asyncio.Event()
    loop.add_reader(own, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(own)
        os.close(own)


# An operation is written once, as a function that describes its Call. These give its forms.


def blocking(describe: Callable[Arguments, Call[Result]]) -> Callable[Arguments, Result]:
    @functools.wraps(describe)
    def run(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        return describe(*arguments, **keywords).run()

    return run


def interruptible(describe: Callable[Arguments, Call[Result]]) -> Callable[Arguments, Result]:
    """As `blocking`, but it waits in Python, where Ctrl-C can end it. That costs a thread."""

    @functools.wraps(describe)
    def run(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        request = Request(describe(*arguments, **keywords))
        try:
            os.read(request._notifier(), 8)
        finally:
            request.cancel()
        return request.wait()

    return run


def nonblocking(
    describe: Callable[Arguments, Call[Result]],
) -> Callable[Arguments, Request[Result]]:
    @functools.wraps(describe)
    def start(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Request[Result]:
        try:
            return Request(describe(*arguments, **keywords))
        finally:
            if raised:
                raise_kept()

    return start
