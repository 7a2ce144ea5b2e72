from __future__ import annotations

import math
import os
import threading
import time
import weakref
from collections.abc import Iterable, Mapping
from typing import Any

from . import _native
from ._errors import PENDING, answer, timed_out
from ._json import encode, one_command
from ._schema import Command, Commands, Reply

# Python handles a signal only between calls of C, so a wait is made of several.
_SLICE_MS = 100

_ledgers: weakref.WeakSet[Ledger] = weakref.WeakSet()


class Ledger(Commands[Reply]):
    """A ledger whose calls block. Share one among all threads.

    Each command is a method, whose `timeout` is in seconds. After it, or after Ctrl-C, the command
    may still take effect. In the child of a fork, a client makes a connection of its own.
    """

    def __init__(self, source: _native.Source) -> None:
        self._source = source
        self._lock = threading.Lock()
        self._handle = self._start()
        self._closed = False
        self._forked = False
        _ledgers.add(self)

    def run(self, command: Command | Mapping[str, Any], *, timeout: float | None = None) -> Reply:
        """Runs a command that is an object, such as hotledger.Deduct, or a dict in JSON's form."""
        return self._run(one_command(command), timeout)

    def run_all(self, commands: Iterable[Command | Mapping[str, Any]], *,
                timeout: float | None = None) -> list[Reply]:
        """Runs commands in order, in one round trip. Each succeeds or is refused by itself."""
        replies: list[Reply] = self._exchange(list(commands), timeout)
        return replies

    def close(self) -> None:
        """Waits for the calls that have been sent, and disconnects or releases the folder."""
        self.__exit__(None)

    def __enter__(self) -> Ledger:
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        with self._lock:
            self._closed = True
        self._handle.close(wait_for_replies=raised is None)

    def _run(self, request: object, timeout: float | None) -> Reply:
        reply: Reply = self._exchange(request, timeout)
        return reply

    def _exchange(self, request: object, timeout: float | None) -> Any:
        text = encode(request)
        if self._forked:
            self._reconnect()
        handle = self._handle  # It must outlive the call.
        deadline = None if timeout is None else time.monotonic() + timeout
        call = _native.run(handle.pointer, text, len(text), _slice_ms(deadline))
        try:
            while (result := _native.result(call)[0]).outcome == PENDING:
                if timeout is not None and _slice_ms(deadline) == 0:
                    raise timed_out(timeout)
                _native.wait(call, _slice_ms(deadline))
            return answer(result.outcome, result.reply, result.cause)
        finally:
            _native.end(call)

    def _start(self) -> _native.Handle:
        started = self._source.start()
        try:
            return started.result()
        except BaseException:
            started.add_done_callback(_native.discard)
            raise

    def _reconnect(self) -> None:
        with self._lock:
            if self._forked and not self._closed:
                self._source = self._source.lazy()
                self._handle = self._start()
            self._forked = False


def _slice_ms(deadline: float | None) -> int:
    if deadline is None:
        return _SLICE_MS
    return math.ceil(max(0, min(_SLICE_MS, (deadline - time.monotonic()) * 1000)))


def _after_fork() -> None:
    for ledger in _ledgers:
        ledger._lock = threading.Lock()  # A thread that is gone may have held it.
        ledger._forked = not ledger._source.embedded


os.register_at_fork(after_in_child=_after_fork)
