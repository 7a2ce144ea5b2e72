"""One run of compare.py in Python. See there for its arguments and its output."""

import asyncio
import itertools
import os
import sys
import time
from collections.abc import Awaitable, Callable

import hotledger
import redis.asyncio  # type: ignore[import]

WAY, ADDRESS, CALLERS, WARM_UP, SECONDS, KEYS, SCRIPT = sys.argv[1:]
HOST, PORT = ADDRESS.split(":")
TOKEN = os.environ["HOTLEDGER_TOKEN"]
numbers = itertools.count()


def words(key: str) -> tuple[object, ...]:
    return ("DEDUCT", "hot", 1, key) if WAY == "resp" else ("EVALSHA", SCRIPT, 2, "hot", key, 1)


def blocking_deduct() -> Callable[[str], bool]:
    if WAY == "package":
        ledger = hotledger.connect(ADDRESS, token=TOKEN)
        return lambda key: ledger.deduct(key=key, account="hot", amount=1).status == "ok"
    pool = redis.Redis(HOST, int(PORT), password=TOKEN)
    return lambda key: pool.execute_command(*words(key))[1] is not None


def run_blocking() -> int:
    deduct = blocking_deduct()
    start, timed = time.monotonic() + float(WARM_UP), 0
    while (now := time.monotonic()) < start + float(SECONDS):
        assert deduct(f"{KEYS}{next(numbers)}")
        timed += now >= start
    return timed


async def run_tasks(deduct: Callable[[str], Awaitable[bool]]) -> int:
    done, stopping = 0, False

    async def task() -> None:
        nonlocal done
        while not stopping:
            assert await deduct(f"{KEYS}{next(numbers)}")
            done += 1

    tasks = asyncio.gather(*(task() for _ in range(int(CALLERS))))
    await asyncio.sleep(float(WARM_UP))
    before, start = done, time.monotonic()
    await asyncio.sleep(float(SECONDS))
    timed, stopping = (done - before) * float(SECONDS) / (time.monotonic() - start), True
    await tasks
    return int(timed)


async def run_asyncio() -> int:
    if WAY == "package":
        async with hotledger.connect_async(ADDRESS, token=TOKEN) as ledger:
            async def by_package(key: str) -> bool:
                return (await ledger.deduct(key=key, account="hot", amount=1)).status == "ok"
            return await run_tasks(by_package)
    async with redis.asyncio.Redis(host=HOST, port=int(PORT), password=TOKEN) as pool:
        async def by_pool(key: str) -> bool:
            return bool((await pool.execute_command(*words(key)))[1] is not None)
        return await run_tasks(by_pool)


timed = run_blocking() if CALLERS == "1" else asyncio.run(run_asyncio())
print(int(timed / float(SECONDS)), next(numbers))
