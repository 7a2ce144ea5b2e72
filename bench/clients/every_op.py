"""Times each op through each package, as `hotledger-bench --every-op` does the other interfaces.

Each language has a program whose arguments are an address and a file of runs. A blank line follows
each run, and each of its lines has an op, a key, an account and an earlier key. One caller sends
the commands in batches of 512. The program prints each run's op, and its commands a second.
"""

import argparse
import itertools
import random
import tempfile
from pathlib import Path

from compare import MANY, ROOT, output, prepare, server

# Each op that refers back comes after the run that it refers to.
OPS = ("open credit deduct refund lookup transfer hold capture hold holds release cancel configure "
       "balance statement accounts totals").split()
REFERS_TO = {"refund": "deduct", "lookup": "deduct", "capture": "hold", "release": "hold"}
LISTINGS = {"statement", "holds", "accounts"}
PROGRAMS = {"python": "python_every_op.py", "java": "JavaEveryOp", "go": "go/everyop/main.go"}


def write_runs(path: Path, given: argparse.Namespace) -> None:
    """Writes every run twice, so that the first pass warms up Java's compiler."""
    crowd = range(4, 4 + given.accounts)
    zipf = list(itertools.accumulate(1 / rank for rank in range(1, given.accounts + 1)))
    last_keys: dict[str, list[str]] = {}
    with path.open("w") as runs:
        for op in OPS * 2:
            count = given.count // 20 + 1 if op in LISTINGS else given.count
            keys = [random.randbytes(given.key_bytes // 2).hex() for _ in range(count)]
            last_keys[op] = keys
            accounts = random.choices(crowd, cum_weights=zipf, k=count)
            for key, account, earlier in zip(keys, accounts, last_keys[REFERS_TO.get(op, op)]):
                print(op, key, f"bench:{account}", earlier, file=runs)
            print(file=runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--build", type=lambda path: Path(path).resolve(), default=ROOT / "build")
    parser.add_argument("--dir", default="/var/tmp", help="a folder on the disk to measure")
    parser.add_argument("--accounts", type=int, default=1000)
    parser.add_argument("--history", type=int, default=10_000, help="entries to start with")
    parser.add_argument("--key-bytes", type=int, default=24)
    parser.add_argument("--count", type=int, default=50_000, help="commands in a run")
    parser.set_defaults(jedis=None)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, server("package", given) as (address, _):
        output(given.build / "bin/hotledger-bench", "--server", address, "--workload", "spread",
               "--accounts", given.accounts, "--count", given.history, "--rounds", 1,
               "--key-bytes", given.key_bytes)
        runs = Path(scratch) / "runs"
        for language in MANY:
            write_runs(runs, given)
            command = prepare(language, PROGRAMS[language], given, Path(scratch))
            rates = dict(line.split() for line in output(*command, address, runs).splitlines())
            print(language, ", ".join(f"{op} {rate}" for op, rate in rates.items()), flush=True)


if __name__ == "__main__":
    main()
