"""Finds the leader with redis-py's Sentinel. The arguments are the nodes' addresses.

For each line of input, it deducts 1 under a key made from that line, and prints the status.
"""

import os
import sys
import time

import redis

nodes = [address.split(":") for address in sys.argv[1:]]
sentinel = redis.Sentinel([(host, int(port)) for host, port in nodes], socket_timeout=5)
leader = sentinel.master_for(
    "hotledger", password=os.environ["HOTLEDGER_TOKEN"], decode_responses=True
)


def deduct(key):
    for _ in range(300):
        try:
            status = leader.execute_command("DEDUCT", "a", 1, key)[0]
        except (redis.ConnectionError, redis.TimeoutError) as error:
            status = repr(error)
        if status == "ok":
            break
        time.sleep(0.1)
    return status


for line in sys.stdin:
    print(deduct(f"redis-py-{line.strip()}"), flush=True)
