"""The program of every_op.py for Python. See there for its arguments and its output."""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import hotledger as hl

ADDRESS, RUNS = sys.argv[1:]
BATCH = 512
COMMANDS: dict[str, Callable[[str, str, str], hl.Command]] = {
    "open": lambda key, account, earlier: hl.Open(account=key),
    "credit": lambda key, account, earlier: hl.Credit(key=key, account=account, amount=1),
    "deduct": lambda key, account, earlier: hl.Deduct(key=key, account=account, amount=1),
    "transfer": lambda key, account, earlier: hl.Transfer(key=key, legs=fee(account)),
    "hold": lambda key, account, earlier: hl.Hold(key=key, legs=fee(account), ttl_ms=86_400_000),
    "capture": lambda key, account, earlier: hl.Capture(key=key, hold=earlier),
    "release": lambda key, account, earlier: hl.Release(key=key, hold=earlier),
    "refund": lambda key, account, earlier: hl.Refund(key=key, of=earlier),
    "cancel": lambda key, account, earlier: hl.Cancel(key=key),
    "configure": lambda key, account, earlier: hl.Configure(key=key, account=account, overdraft=1),
    "balance": lambda key, account, earlier: hl.Balance(account=account),
    "lookup": lambda key, account, earlier: hl.Lookup(key=earlier),
    "statement": lambda key, account, earlier: hl.Statement(account=account, limit=20),
    "holds": lambda key, account, earlier: hl.Holds(account=account, limit=20),
    "accounts": lambda key, account, earlier: hl.Accounts(after=account, limit=20),
    "totals": lambda key, account, earlier: hl.Totals(),
}


def fee(account: str) -> list[hl.Leg]:
    return [hl.Leg(account, to="bench:fees", amount=2)]


with hl.connect(ADDRESS, token=os.environ["HOTLEDGER_TOKEN"]) as ledger:
    for run in Path(RUNS).read_text().strip().split("\n\n"):
        lines = [line.split() for line in run.splitlines()]
        start = time.monotonic()
        for first in range(0, len(lines), BATCH):
            batch = [COMMANDS[op](*words) for op, *words in lines[first:first + BATCH]]
            for reply in ledger.run_all(batch):
                assert reply.status in ("ok", "cancelled"), reply
        print(lines[0][0], int(len(lines) / (time.monotonic() - start)))
