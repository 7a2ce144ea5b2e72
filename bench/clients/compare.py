"""Measures each package beside its language's Redis client, with one call at a time in each task.

Every call is a durable deduct from one account. Many callers are compared with Redis running the
Lua script of bench/redis_target.cc under `appendfsync always`, and a lone caller with hotledger's
own Redis protocol. It needs Debian's python3-redis, python3-hiredis and
golang-github-gomodule-redigo-dev. Debian has no Redis client for Java, so give it Jedis with
--jedis, or else redis-benchmark stands in.

Each language has a program that makes one run. Its arguments are the way (package, resp or lua),
the address, the number of callers, the seconds to warm up and to measure, a prefix for keys, and
the script's digest. It prints the calls a second, and how many it made in all.
"""

import argparse
import contextlib
import json
import os
import re
import secrets
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import redis  # type: ignore[import]

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
MANY = {"python": 256, "java": 256, "go": 1000}
PROGRAMS = {"python": "python_caller.py", "java": "JavaCaller", "go": "go/caller/main.go"}
FUNDS = 10**15
TOKEN = secrets.token_hex()
ENVIRONMENT = {**os.environ, "HOTLEDGER_TOKEN": TOKEN}


def output(*words: object) -> str:
    return subprocess.check_output([str(word) for word in words], env=ENVIRONMENT, text=True)


def prepare(language: str, program: str, given: argparse.Namespace, scratch: Path) -> list[object]:
    """Builds a program with the language's package, and returns its command."""
    build = given.build
    if language == "python":
        ENVIRONMENT["PYTHONPATH"] = str(scratch / "python")
        shutil.unpack_archive(max(build.glob("dist/*.whl")), scratch / "python", "zip")
        return [sys.executable, HERE / program]
    if language == "java":
        ENVIRONMENT["CLASSPATH"] = f"{max(build.glob('dist/*.jar'))}:{scratch}"
        output("javac", "-d", scratch, HERE / f"{program}.java")
        if given.jedis:
            ENVIRONMENT["CLASSPATH"] += f":{given.jedis}"
            output("javac", "-d", scratch, HERE / "JedisCaller.java")
        return ["java", program]
    shutil.copytree(ROOT / "clients/go", scratch / "src/hotledger")
    ENVIRONMENT.update(GO111MODULE="off", GOPATH=f"{scratch}:/usr/share/gocode",
                       CGO_CFLAGS=f"-O2 -I{ROOT}/clients/c/include",
                       CGO_LDFLAGS=f"-L{build}/lib -Wl,-rpath,{build}/lib")
    output("go", "build", "-o", scratch / "caller", HERE / program)
    return [scratch / "caller"]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextlib.contextmanager
def server(way: str, given: argparse.Namespace) -> Iterator[tuple[str, "redis.Redis"]]:
    """Starts a server with an empty folder. Gives the address for `way`, and a Redis client."""
    binary, port = f"127.0.0.1:{free_port()}", free_port()
    with tempfile.TemporaryDirectory(dir=given.dir) as folder:
        words = [given.build / "bin/hotledger", "serve", "--data", folder, "--listen", binary,
                 "--resp", f"127.0.0.1:{port}"]
        if way == "lua":
            words = [given.redis, "--bind", "127.0.0.1", "--port", str(port), "--dir", folder,
                     "--requirepass", TOKEN, "--appendonly", "yes", "--appendfsync", "always",
                     "--save", "", "--auto-aof-rewrite-percentage", "0"]
        with subprocess.Popen(words, env=ENVIRONMENT, stdout=subprocess.DEVNULL,
                              stderr=subprocess.DEVNULL) as process:
            try:
                control = redis.Redis("127.0.0.1", port, password=TOKEN)
                for _ in range(500):
                    with contextlib.suppress(redis.ConnectionError):
                        control.ping()
                        break
                    time.sleep(0.02)
                yield binary if way == "package" else f"127.0.0.1:{port}", control
            finally:
                process.kill()


def measure(language: str, command: list[object], way: str, callers: int,
            given: argparse.Namespace) -> int:
    """Returns the calls a second of one run, after checking that the balance fell by each call."""
    with server(way, given) as (address, control):
        if way == "lua":
            source = (ROOT / "bench/redis_target.cc").read_text()
            script = control.script_load(re.findall(r'R"lua\((.*?)\)lua"', source, re.S)[0])
            control.set("hot", FUNDS)
        else:
            script = "none"
            control.execute_command("OPEN", "hot")
            control.execute_command("CREDIT", "hot", FUNDS, "funds")
        if way == "lua" and language == "java" and given.jedis:
            command = ["java", "JedisCaller"]
        elif way == "lua" and language == "java":
            table = output("redis-benchmark", "-p", address.split(":")[1], "-a", TOKEN, "-c", 50,
                           "-n", int(40_000 * given.seconds), "-r", 2_000_000_000, "--csv",
                           "EVALSHA", script, 2, "hot", "order-__rand_int__", 1)
            return int(float(json.loads(f"[{table.splitlines()[-1]}]")[1]))
        warm_up = given.java_warm_up if language == "java" else 0.3
        rate, count = map(int, output(*command, way, address, callers, warm_up, given.seconds,
                                      "order-", script).split())
        left = control.get("hot") if way == "lua" else control.execute_command("BALANCE", "hot")[1]
        if int(left) != FUNDS - count:
            sys.exit(f"{language} made {count} deducts, but the balance lost {FUNDS - int(left)}")
        return rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--languages", nargs="+", choices=MANY, default=list(MANY))
    parser.add_argument("--shapes", nargs="+", choices=["many", "lone"], default=["many", "lone"])
    parser.add_argument("--build", type=lambda path: Path(path).resolve(), default=ROOT / "build")
    parser.add_argument("--redis", default="redis-server", help="the program to compare with")
    parser.add_argument("--jedis", help="the class path of Jedis and of what it needs")
    parser.add_argument("--dir", default="/var/tmp", help="a folder on the disk to measure")
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--java-warm-up", type=float, default=5, help="seconds for its compiler")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        commands = {name: prepare(name, PROGRAMS[name], given, Path(scratch))
                    for name in given.languages}
        for shape in given.shapes:
            for language, command in commands.items():
                callers, peer = (MANY[language], "lua") if shape == "many" else (1, "resp")
                ours, theirs = zip(*(
                    [measure(language, command, way, callers, given) for way in ("package", peer)]
                    for _ in range(given.rounds)))
                ratio = statistics.median(ours) / statistics.median(theirs)
                print(f"{language} x {callers}: package {ours}, {peer} {theirs}, "
                      f"ratio of medians {ratio:.2f}", flush=True)


if __name__ == "__main__":
    main()
