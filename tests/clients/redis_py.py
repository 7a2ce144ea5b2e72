"""Drives the daemon with redis-py. The arguments are its port and the published script."""

import json
import os
import sys

import redis

settings = dict(host="127.0.0.1", port=int(sys.argv[1]), decode_responses=True)
pool = redis.ConnectionPool(
    username="shop",
    password=os.environ["HOTLEDGER_TOKEN"],
    client_name="checkout",
    health_check_interval=1,
    **settings,
)
call = redis.Redis(connection_pool=pool).execute_command

assert call("OPEN", "py") == ["ok", 0, 0]
assert call("CREDIT", "py", 10**18, "py-in") == ["ok", 10**18, 0]
assert call("DEDUCT", "py", 10**18 - 3, "py-1") == ["ok", 3, 0]
assert call("DEDUCT", "py", 10**18 - 3, "py-1") == ["ok", 3, 1]
assert call("DEDUCT", "py", 4, "py-2") == ["insufficient_funds", None, 0]
found = json.loads(call("LEDGER", json.dumps({"op": "lookup", "key": "py-1"})))
assert found["command"]["amount"] == 10**18 - 3

client = redis.Redis(connection_pool=pool)
plain = client.pipeline(transaction=False)
plain.execute_command("DEDUCT", "py", 1, "py-3").ping()
plain.execute_command("BALANCE", "py")
assert plain.execute() == [["ok", 2, 0], True, ["ok", 2, 0]]


def error_of(action):
    try:
        action()
    except redis.RedisError as error:
        return str(error)
    raise AssertionError("it succeeded")


# By default a pipeline is MULTI and EXEC. If that fails, nothing may have run.
wrapped = client.pipeline().execute_command("DEDUCT", "py", 1, "py-4")
assert "no transactions" in error_of(wrapped.execute)
assert call("BALANCE", "py") == ["ok", 2, 0]
assert client.fcall("deduct", 1, "py", 1, "py-3") == ["ok", 2, 1]
script = client.register_script(f"\n    {sys.argv[2]}\n")
assert script(keys=["py"], args=["deduct", 1, "py-3"]) == ["ok", 2, 1]
assert "DEDUCT" in error_of(client.register_script("return 1"))
assert "not accepted" in error_of(redis.Redis(password="x", **settings).ping)
assert client.info()["loading"] == 0
