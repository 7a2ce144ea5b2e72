"""hotledger: a durable, exactly-once ledger for balances that everyone hits at once.

    with hotledger.open("wallets") as ledger:  # Or hotledger.connect(address, token=token).
        ledger.open(account="alice")
        ledger.credit(key="top-up-1", account="alice", amount=100)
        if ledger.deduct(key="order-17", account="alice", amount=80).status == "ok":
            ship()

A refusal is a reply. An exception means that there is no final answer: see Error.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from datetime import datetime

from ._async import AsyncLedger as AsyncLedger
from ._blocking import Ledger as Ledger
from ._errors import Error as Error  # noqa: F401
from ._errors import NotRun as NotRun  # noqa: F401
from ._errors import OutcomeUnknown as OutcomeUnknown  # noqa: F401
from ._native import Source
from ._schema import *  # noqa: F401, F403

OUTSIDE = "@outside"
"""The world beyond the ledger, as a party to a leg."""


def connect(
    address: str | Sequence[str],
    *,
    token: str | None = None,
    tls: bool = False,
    tls_ca_file: str | os.PathLike[str] | None = None,
    timeout: float = 10,
    standby: bool = False,
) -> Ledger:
    """Connects to a daemon at HOST:PORT, or to any of a cluster's nodes.

    With `tls` it trusts the system's authorities, and with `tls_ca_file` only those in that file.
    `timeout` is how many seconds a call may take, reconnects and resends included. With
    `standby` it reads from a standby, whose answers may be old unless a read has `min_seq`.
    """
    return Ledger(Source.daemon(address, token, tls, tls_ca_file, timeout, standby))


def connect_async(
    address: str | Sequence[str],
    *,
    token: str | None = None,
    tls: bool = False,
    tls_ca_file: str | os.PathLike[str] | None = None,
    timeout: float = 10,
    standby: bool = False,
) -> AsyncLedger:
    """Like `connect`, for asyncio. Use the result in `async with`, or await it."""
    return AsyncLedger(Source.daemon(address, token, tls, tls_ca_file, timeout, standby))


def open(
    folder: str | os.PathLike[str],
    *,
    create: bool = True,
    test_clock: datetime | str | None = None,
) -> Ledger:
    """Opens the ledger in `folder`, in this process, which has it to itself until it is closed.

    With `test_clock`, a new ledger's time starts there, and moves only by `advance_clock`.
    """
    return Ledger(Source.folder(folder, create, test_clock))


def open_async(
    folder: str | os.PathLike[str],
    *,
    create: bool = True,
    test_clock: datetime | str | None = None,
) -> AsyncLedger:
    """Like `open`, for asyncio. Use the result in `async with`, or await it."""
    return AsyncLedger(Source.folder(folder, create, test_clock))
