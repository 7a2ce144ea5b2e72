"""The C API, through ctypes, which releases the GIL for each call."""

from __future__ import annotations

import atexit
import ctypes
import math
import os
import threading
import weakref
from collections.abc import Sequence
from concurrent.futures import Future
from ctypes import POINTER, c_bool, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from ._errors import NOT_RUN, answer
from ._json import decode, encode


class Result(ctypes.Structure):
    _fields_ = [("id", c_uint64), ("reply", c_char_p), ("size", c_size_t), ("outcome", c_int),
                ("cause", c_int)]


_path = str(Path(__file__).with_name("lib") / "libhotledger.so")
_library = ctypes.CDLL(_path)
# This one keeps the GIL. It is for calls that don't wait, where giving it up would cost more than
# the call, and would let another thread keep it for a whole switch interval.
_quick_library = ctypes.PyDLL(_path)


def _function(name: str, result: Any, *parameters: Any, waits: bool = True) -> Any:
    function = getattr(_library if waits else _quick_library, f"hotledger_{name}")
    function.restype, function.argtypes = result, parameters
    return function


_connect = _function("connect", c_void_p, c_char_p)
_open = _function("open", c_void_p, c_char_p)
_error = _function("error", c_char_p, c_void_p)
_close = _function("close", None, c_void_p, c_bool)
_free = _function("free", None, c_void_p)
run = _function("run", c_void_p, c_void_p, c_char_p, c_size_t, c_int)
wait = _function("wait", None, c_void_p, c_int)
result = _function("reply", POINTER(Result), c_void_p, waits=False)
end = _function("end", None, c_void_p, waits=False)
submit = _function("submit", c_bool, c_void_p, c_uint64, c_char_p, c_size_t, waits=False)
descriptor = _function("fd", c_int, c_void_p)
take = _function("take", c_int, c_void_p, POINTER(POINTER(Result)), waits=False)

_handles: weakref.WeakSet[Handle] = weakref.WeakSet()


class Handle:
    """Owns a hotledger_ledger, which is freed only when no thread can use it any more."""

    def __init__(self, pointer: int) -> None:
        self.pointer = c_void_p(pointer)
        weakref.finalize(self, _free, pointer).atexit = False
        _handles.add(self)

    def close(self, wait_for_replies: bool) -> None:
        _close(self.pointer, wait_for_replies)


@atexit.register
def _close_all() -> None:
    for handle in list(_handles):
        handle.close(wait_for_replies=False)


@dataclass(frozen=True)
class Source:
    """Where a ledger is."""

    embedded: bool
    options: bytes = field(repr=False)  # They hold the token.

    @staticmethod
    def daemon(address: str | Sequence[str], token: str | None, tls: bool,
               tls_ca_file: str | os.PathLike[str] | None, timeout: float,
               standby: bool) -> Source:
        return Source(False, encode({
            "addresses": address if isinstance(address, str) else ",".join(address),
            "token": token,
            "tls": tls,
            "tls_ca_file": None if tls_ca_file is None else os.path.abspath(tls_ca_file),
            "timeout_ms": math.ceil(timeout * 1000),
            "standby": standby,
        }))

    @staticmethod
    def folder(folder: str | os.PathLike[str], create: bool,
               test_clock: datetime | str | None) -> Source:
        return Source(True, encode({
            "folder": os.fspath(folder), "create": create, "test_clock": test_clock,
        }))

    def lazy(self) -> Source:
        """The same daemon, to be connected to only by the first call, within its timeout."""
        return Source(False, encode({**decode(self.options), "lazy": True}))

    def start(self) -> Future[Handle]:
        """Connects or opens on a thread of its own, so that the caller can be interrupted."""
        started: Future[Handle] = Future()
        started.set_running_or_notify_cancel()
        # The process must not exit while RocksDB is opening a folder.
        threading.Thread(target=self._start, args=(started,), daemon=not self.embedded).start()
        return started

    def _start(self, started: Future[Handle]) -> None:
        try:
            handle = Handle((_open if self.embedded else _connect)(self.options))
            if why := _error(handle.pointer):
                answer(NOT_RUN, why)
            started.set_result(handle)
        except Exception as error:
            started.set_exception(error)


def discard(started: Future[Handle]) -> None:
    """Closes a ledger whose caller has stopped waiting for it."""
    if started.exception() is None:
        started.result().close(wait_for_replies=False)
