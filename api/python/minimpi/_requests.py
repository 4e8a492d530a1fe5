"""How an operation is run to its end, or started and later awaited."""

import asyncio
import functools
import os
from collections.abc import Callable, Generator, Sequence
from typing import Any, Generic, ParamSpec, TypeVar, cast

from ._errors import raise_error
from ._library import CData, ffi, lib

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

    def run(self) -> Result:
        if error := self.function(*self.arguments, self.seconds, ffi.NULL):
            raise_error(error, self.names)
        return self.result()


def seconds_for(timeout: float | None) -> float:
    return -1.0 if timeout is None else max(timeout, 0.0)


class Request(Generic[Result]):
    """An operation under way, which may be awaited. Dropping it cancels it."""

    _handle: CData = None
    _eventfd: int | None = None

    def __init__(self, call: Call[Result]) -> None:
        self._call = call
        self._results: list[Result] = []
        self._process = os.getpid()
        place = ffi.new("minimpi_request**")
        if error := call.function(*call.arguments, call.seconds, place):
            raise_error(error, call.names)
        self._handle = place[0]
        call.arguments = call.arguments[1:]  # so that the group can still be closed

    def __del__(
        self, free: Callable[[CData], None] = lib.minimpi_free_request, system: Any = os
    ) -> None:
        # At exit the module's names may be gone. A forked child must leave its parent's alone.
        if self._handle is not None and self._process == system.getpid():
            free(self._handle)
        if self._eventfd is not None:
            system.close(self._eventfd)

    def test(self) -> bool:
        """Makes progress, and says whether it has ended, well or badly."""
        return bool(lib.minimpi_test(self._handle))

    def cancel(self) -> None:
        lib.minimpi_cancel(self._handle)

    def wait(self) -> Result:
        if not self._results:
            if error := lib.minimpi_wait(self._handle):
                raise_error(error, self._call.names)
            self._results.append(self._call.result())
        return self._results[0]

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
            self._eventfd = int(cast(Any, os).eventfd(0))  # which mypy 1.0 does not know
            if error := lib.minimpi_notify(self._handle, self._eventfd):
                raise_error(error, ())
        return self._eventfd


async def _readable(descriptor: int) -> None:
    # A loop keeps one reader for each descriptor, so each task waits on a copy.
    loop, copy, ready = asyncio.get_running_loop(), os.dup(descriptor), asyncio.Event()
    loop.add_reader(copy, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(copy)
        os.close(copy)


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
        return Request(describe(*arguments, **keywords))

    return start
