"""The Player of installed.py, for Python. Its argument is `blocking` or `asyncio`."""

import asyncio
import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import hotledger

STYLE = sys.argv[1]
TIMES = {"at_time", "since", "until", "time", "happened_at", "expires_at"}


def arguments(fields):
    given = {name: datetime.fromisoformat(value) if name in TIMES else value
             for name, value in fields.items() if name != "op"}
    if "legs" in given:
        given["legs"] = [hotledger.Leg(leg.pop("from"), **leg) for leg in given["legs"]]
    if "commands" in given:
        given["commands"] = [typed(step) for step in given["commands"]]
    return given


def typed(fields):
    return getattr(hotledger, fields["op"].title().replace("_", ""))(**arguments(fields))


def shown(value):
    if isinstance(value, datetime):
        return value.isoformat()
    return {name.rstrip("_"): getattr(value, name)
            for name, member in vars(type(value)).items() if isinstance(member, property)}


def failure(error):
    return {"error": error.status, "unknown": isinstance(error, hotledger.OutcomeUnknown),
            "replies": error.replies}


class Player:
    async def call(self, function, *given, **named):
        if STYLE == "asyncio":
            return await function(*given, **named)
        return await asyncio.to_thread(function, *given, **named)

    async def send(self, request, timeout):
        try:
            if isinstance(request, list):
                function, given = self.ledger.run_all, {"commands": [*map(typed, request)]}
            else:
                function, given = getattr(self.ledger, request["op"]), arguments(request)
            return {"reply": await self.call(function, **given, timeout=timeout)}
        except (AttributeError, KeyError, TypeError):
            return {"untyped": True}
        except hotledger.Error as error:
            return failure(error)

    async def drain(self, account, worker):
        balances = []
        while not self.stopping.is_set():
            key = f"python-{STYLE}-{worker}-{len(balances)}"
            reply = await self.call(self.ledger.deduct, key=key, account=account, amount=1)
            balances.append(reply.accounts[0].balance)
        return balances

    async def obey(self, order):
        timeout = order["timeout_ms"] / 1000 if "timeout_ms" in order else None
        if "connect" in order:
            connect = hotledger.connect_async if STYLE == "asyncio" else hotledger.connect
            self.ledger = await self.call(connect, order["connect"], token=order["token"],
                                          tls_ca_file=order.get("tls_ca_file"),
                                          timeout=timeout or 10, standby="standby" in order)
        elif "open" in order:
            embed = hotledger.open_async if STYLE == "asyncio" else hotledger.open
            self.ledger = await self.call(embed, order["open"], test_clock=order["test_clock"])
        elif "close" in order:
            await self.call(self.ledger.close)
        elif "together" in order:
            return await asyncio.gather(*(self.send(one, timeout) for one in order["together"]))
        elif "drain" in order:
            self.stopping = threading.Event()
            self.workers = asyncio.gather(
                *(self.drain(order["drain"], worker) for worker in range(order["workers"])))
        else:
            self.stopping.set()
            return sum(await self.workers, [])
        return {}


async def main():
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(64))
    player = Player()
    while line := await asyncio.to_thread(sys.stdin.readline):
        try:
            result = await player.obey(json.loads(line))
        except hotledger.Error as error:
            result = failure(error)
        print(json.dumps(result, default=shown), flush=True)


asyncio.run(main())
