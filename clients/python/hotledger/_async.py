from __future__ import annotations

import asyncio
import ctypes
import itertools
import os
from collections.abc import Coroutine, Generator, Iterable, Mapping
from typing import Any

from . import _native
from ._errors import answer, timed_out, unreachable
from ._json import encode, one_command
from ._schema import Command, Commands, Reply

Arrival = tuple[int, bytes, int]  # The arguments of `answer`.


class AsyncLedger(Commands[Coroutine[Any, Any, Reply]]):
    """A ledger for asyncio. Share one among all tasks of the event loop that started it.

    Each command is a method, whose `timeout` is in seconds. After it, or after its task is
    cancelled, the command may still take effect.
    """

    def __init__(self, source: _native.Source) -> None:
        self._source = source
        self._loop: asyncio.AbstractEventLoop | None = None
        self._handle: _native.Handle | None = None
        self._pid = os.getpid()
        self._ids = itertools.count()
        self._waiting: dict[int, asyncio.Future[Arrival]] = {}

    async def run(self, command: Command | Mapping[str, Any], *,
                  timeout: float | None = None) -> Reply:
        """Runs a command that is an object, such as hotledger.Deduct, or a dict in JSON's form."""
        reply: Reply = await self._run(one_command(command), timeout)
        return reply

    async def run_all(self, commands: Iterable[Command | Mapping[str, Any]], *,
                      timeout: float | None = None) -> list[Reply]:
        """Runs commands in order, in one round trip. Each succeeds or is refused by itself."""
        replies: list[Reply] = await self._run(list(commands), timeout)
        return replies

    async def close(self) -> None:
        """Waits for the calls that tasks still await, and disconnects or releases the folder."""
        await self.__aexit__(None)

    def __await__(self) -> Generator[Any, None, AsyncLedger]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> AsyncLedger:
        if self._handle is not None:
            return self
        if self._loop is not None:
            raise RuntimeError("this ledger was already started; make a new one")
        self._loop = asyncio.get_running_loop()
        started = self._source.start()
        try:
            handle = await asyncio.wrap_future(started)
        except BaseException:
            started.add_done_callback(_native.discard)
            raise
        self._handle, self._pid = handle, os.getpid()
        self._loop.add_reader(_native.descriptor(handle.pointer), self._take, handle)
        return self

    async def __aexit__(self, raised: type[BaseException] | None, *_: object) -> None:
        handle, self._handle = self._handle, None
        # The child of a fork shares its parent's poller, so it must not remove the descriptor.
        if handle is None or os.getpid() != self._pid:
            return
        try:
            if raised is None and self._waiting:
                await asyncio.wait(self._waiting.values())
        finally:
            handle.close(wait_for_replies=False)
            while self._take(handle) > 0:
                pass

    async def _run(self, request: object, timeout: float | None) -> Any:
        arrival: asyncio.Future[Arrival] = asyncio.Future()
        if arrival.get_loop() is not self._loop:
            raise RuntimeError("start this ledger in this event loop, with `async with` or `await`")
        text = encode(request)
        number = next(self._ids)
        handle = self._handle
        if handle is None or not _native.submit(handle.pointer, number, text, len(text)):
            raise unreachable("the ledger is not open")
        self._waiting[number] = arrival
        timer = None
        try:
            if timeout is not None:
                timer = arrival.get_loop().call_later(timeout, _expire, arrival, timeout)
            outcome, reply, cause = await arrival
            return answer(outcome, reply, cause)
        finally:
            del self._waiting[number]
            if timer is not None:
                timer.cancel()

    def _take(self, handle: _native.Handle) -> int:
        results = ctypes.POINTER(_native.Result)()
        count: int = _native.take(handle.pointer, results)
        for result in results[:max(count, 0)]:
            arrival = self._waiting.get(result.id)
            if arrival is not None and not arrival.done():
                arrival.set_result((result.outcome, result.reply, result.cause))
        if count < 0 and os.getpid() == self._pid and self._loop and not self._loop.is_closed():
            self._loop.remove_reader(_native.descriptor(handle.pointer))
        return count


def _expire(arrival: asyncio.Future[Arrival], timeout: float) -> None:
    if not arrival.done():
        arrival.set_exception(timed_out(timeout))
