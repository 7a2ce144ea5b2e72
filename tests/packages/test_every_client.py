"""What every package must do alike."""

import json
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from installed import ROOT, Player, Test, run
from servers import (HOST, PROGRAM, Daemon, eventually, free_address, make_certificate,
                     start_cluster)

PYTHON = ["python blocking", "python asyncio"]
REMOTE = [*PYTHON, "java blocking", "java futures", "go blocking"]
NO_LIMIT = 2**63 - 1
FUNDS = 10**9


def deduct(key):
    return {"op": "deduct", "key": key, "account": "a", "amount": 1}


def fund(daemon):
    daemon.tell("open", "a")
    daemon.tell("credit", "a", str(FUNDS), "--key", "funds")


def shows(typed, wanted, times=True):
    """Whether a value that went through a language's types has all that is in the JSON `wanted`."""
    if isinstance(wanted, dict):
        return isinstance(typed, dict) and all(
            shows(typed.get(name), value, times) or name in ("digest", "history") and typed[name]
            for name, value in wanted.items())
    if isinstance(wanted, list):
        return len(typed or []) == len(wanted) and all(
            shows(*pair, times) for pair in zip(typed or [], wanted))
    if wanted is None or wanted is False or wanted == "":
        return not typed or typed == "0001-01-01T00:00:00Z"
    if isinstance(typed, dict):  # A cursor.
        return wanted == (typed.get("name") or typed.get("seq", 0))
    if isinstance(wanted, str) and re.fullmatch(r"\d{4}-.*T.*Z", wanted):
        gap = datetime.fromisoformat(typed) - datetime.fromisoformat(wanted)
        return abs(gap.total_seconds()) <= (0 if times else 3600)
    if isinstance(typed, int) and isinstance(wanted, str):
        return wanted == ("none" if typed == NO_LIMIT else str(typed))
    return typed == wanted


class EveryClient(Test):
    def each(self, names, check):
        """Calls `check` with each player, side by side."""
        with ThreadPoolExecutor(len(names)) as threads:
            return list(threads.map(check, [Player(self, name) for name in names]))

    def assert_failure(self, result, status, unknown=False):
        self.assertEqual((result.get("error"), result.get("unknown")), (status, unknown), result)

    def test_the_cases_pass_and_the_types_lose_nothing(self):
        certificate, key = make_certificate(self.new_folder())
        # JSON may have an amount in quotes, but a typed command has only numbers.
        cases = [[json.loads(re.sub(r'("amount":)"(\d+)"', r"\1\2", line))
                  for line in path.read_text().splitlines()]
                 for path in sorted((ROOT / "tests/cases").glob("*.jsonl"))]
        self.assertGreater(len(cases), 10)

        def play(steps, send, restart):
            replies = []
            for step in steps:
                time.sleep(step.get("sleep_ms", 0) / 1000)
                if "restart" in step:
                    restart()
                if "send" in step:
                    replies.append(send(step["send"]))
            return replies

        def clock_flags(steps):
            return ["--test-clock", steps[0]["test_clock"]] if "test_clock" in steps[0] else []

        def served(player, steps):
            daemon = Daemon(self, "--tls-cert", certificate, "--tls-key", key, *clock_flags(steps))
            self.assertEqual(player.connect(daemon.address, tls_ca_file=str(certificate)), {})
            results = play(steps, player.send, lambda: (daemon.kill(), daemon.start()))
            player.ask(close=True)
            daemon.kill()
            return results

        def embedded(player, steps):
            place = {"open": str(self.new_folder()), "test_clock": steps[0].get("test_clock")}
            self.assertEqual(player.ask(**place), {})
            results = play(steps, player.send,
                           lambda: (player.ask(close=True), player.ask(**place)))
            player.ask(close=True)
            return results

        def plain(steps):
            """Returns the replies as the command line prints them."""
            apply = Player(self, "hotledger apply",
                           [PROGRAM, "apply", "--data", self.new_folder(), *clock_flags(steps)])
            return play(steps, lambda command: apply.ask(**command), lambda: None)

        wholes = [plain(steps) for steps in cases]

        def check(player, way):
            for steps, whole in zip(cases, wholes):
                sent = [step for step in steps if "send" in step]
                for step, reply, result in zip(sent, whole, way(player, steps), strict=True):
                    about = f"{player.name}: {step} got {result}, and not {reply}"
                    if step["expect"].get("status") == "invalid":
                        self.assertTrue(
                            "untyped" in result or result["reply"]["status"] == "invalid", about)
                        continue
                    self.assertTrue(shows(result.get("reply"), step["expect"]), about)
                    self.assertTrue(shows(result["reply"], reply, "test_clock" in steps[0]), about)

        self.each(REMOTE, lambda player: check(player, served))
        self.each(PYTHON, lambda player: check(player, embedded))

    def drain_through(self, nodes, upsets):
        """No call may fail, and every deduct must be told a balance of its own."""
        addresses = ",".join(node.address for node in nodes)
        watcher = Player(self, "go blocking")
        watcher.connect(addresses, timeout_ms=60_000)
        watcher.send([{"op": "open", "account": "a"},
                      {"op": "credit", "key": "funds", "account": "a", "amount": FUNDS}])

        def balance():
            return watcher.send({"op": "accounts"})["reply"]["accounts"][0]["balance"]

        def await_every_player():
            since = watcher.send({"op": "statement", "account": "a"})["reply"]["lines"][0]["seq"]
            unseen = {name.replace(" ", "-").replace("go-blocking", "go") for name in REMOTE}

            def all_were_seen():
                page = watcher.send({"op": "statement", "account": "a", "limit": 300})["reply"]
                unseen.difference_update(
                    line["key"].rsplit("-", 2)[0] for line in page["lines"] if line["seq"] > since)
                return not unseen
            eventually(all_were_seen)

        players = [Player(self, name) for name in REMOTE]
        for player in players:
            self.assertEqual(player.connect(addresses, timeout_ms=60_000), {})
        for player in players:
            player.ask(drain="a", workers=16)
        for upset in upsets:
            await_every_player()
            upset()
        await_every_player()
        told = sorted(balance for player in players for balance in player.ask(stop=True))
        self.assertTrue(told == list(range(balance(), FUNDS)))

    def test_balances_are_exact_through_kill_9(self):
        daemon = Daemon(self)
        self.drain_through([daemon], [lambda: (daemon.kill(), daemon.start())] * 2)

    def test_balances_are_exact_through_a_failover(self):
        nodes = start_cluster(self, 3)

        def kill_the_leader():
            eventually(lambda: [node for node in nodes if node.leads()])[0].kill()
        self.drain_through(nodes, [kill_the_leader] * 2)

    def test_a_standby_answers_reads(self):
        leader, standby = sorted(start_cluster(self, 2), key=Daemon.leads, reverse=True)
        fund(leader)

        def check(player):
            player.connect(f"{leader.address},{standby.address}", standby=True)
            reply = player.send({"op": "balance", "account": "a", "min_seq": 2})["reply"]
            self.assertEqual(reply["accounts"][0]["balance"], FUNDS)
            self.assertIn(f" {standby.address} ", run("ss", "-Htnp", "dst", HOST)
                          .partition(f"pid={player.process.pid},")[0].splitlines()[-1])
        self.each(REMOTE, check)

    def test_a_failure_to_connect_says_why(self):
        certificate, key = make_certificate(self.new_folder())
        stranger, _ = make_certificate(self.new_folder())
        address = Daemon(self, "--tls-cert", certificate, "--tls-key", key).address
        trust = {"tls_ca_file": str(certificate)}

        def check(player):
            self.assert_failure(player.connect(address, token="wrong", **trust), "unauthorized")
            self.assert_failure(player.connect(address, tls_ca_file=str(stranger)), "unreachable")
            self.assert_failure(player.connect(free_address()), "unreachable")
            self.assert_failure(player.connect("no port"), "invalid")
            self.assert_failure(player.connect(address + "\0", **trust), "invalid")
        self.each(REMOTE, check)

    def test_a_deadline_is_an_unknown_outcome_and_a_resend_settles_it(self):
        def check(player):
            daemon = Daemon(self)
            fund(daemon)
            player.connect(daemon.address, timeout_ms=60_000)
            deducts = [deduct(f"k{number}") for number in range(8)]
            daemon.pause()
            start = time.monotonic()
            for result in player.ask(together=deducts, timeout_ms=150):
                self.assert_failure(result, "outcome_unknown", unknown=True)
            self.assertTrue(0.14 < time.monotonic() - start < 10)
            daemon.resume()
            told = {one["reply"]["accounts"][0]["balance"] for one in player.ask(together=deducts)}
            self.assertEqual(told, set(range(FUNDS - 8, FUNDS)))
            player.ask(close=True)
            self.assert_failure(player.send(deduct("late")), "unreachable")

            # The client's own timeout tells what may have landed from what was never sent.
            player.connect(daemon.address, timeout_ms=1000)
            daemon.pause()
            self.assert_failure(player.send(deduct("sent")), "outcome_unknown", unknown=True)
            player.ask(close=True)
            daemon.resume()
            player.connect(daemon.address, timeout_ms=1000)
            daemon.kill()
            time.sleep(0.1)
            self.assert_failure(player.send(deduct("unsent")), "unreachable")
        self.each(REMOTE, check)

    def test_a_batch_runs_in_order_and_keeps_every_reply(self):
        def check(player):
            daemon = Daemon(self)
            fund(daemon)
            token = daemon.tell("token", "add", "shop", "--role", "spend")
            player.connect(daemon.address, token=token)
            self.assertFalse(player.send([])["reply"])
            replies = player.send([deduct("k"), deduct(""), deduct("k")])["reply"]
            self.assertEqual([(one["status"], one.get("replayed", False)) for one in replies],
                             [("ok", False), ("invalid", False), ("ok", True)])
            partly = player.send([deduct("l"), {**deduct("m"), "op": "credit"}])
            self.assert_failure(partly, "unauthorized", unknown=True)
            self.assertEqual([one["status"] for one in partly["replies"]], ["ok", "unauthorized"])
            self.assert_failure(player.send([{**deduct("n"), "memo": "m" * 2**20}]), "invalid")
            if not player.name.startswith("go"):  # Its JSON parser replaces half of a pair.
                self.assertEqual(player.send(deduct("\ud800"))["reply"]["status"], "invalid")
        self.each(REMOTE, check)

    def test_a_rate_limit_is_waited_out_only_within_the_retry_budget(self):
        def check(player):
            daemon = Daemon(self)
            fund(daemon)
            player.connect(daemon.address)
            daemon.tell("flow", "--account", "a", "10")
            results = player.ask(together=[deduct(f"k{number}") for number in range(60)])
            refused = [result for result in results if "reply" not in result]
            for result in refused:
                self.assert_failure(result, "rate_limited")
            self.assertIn(f'"balance":{FUNDS - 60 + len(refused)},',
                          eventually(lambda: daemon.tell("accounts", "--json")))
            self.assertTrue(refused)

            player.connect(daemon.address)  # It has a new budget.
            for number in range(3):
                self.assertEqual(player.send(deduct(f"l{number}"))["reply"]["status"], "ok")
        self.each(REMOTE, check)

    def test_the_types_of_go_are_current(self):
        folder = self.new_folder()
        run(sys.executable, "-B", ROOT / "clients/tools/generate.py", "go", folder)
        self.assertTrue(
            (folder / "schema.go").read_text() == (ROOT / "clients/go/schema.go").read_text(),
            "run: python3 clients/tools/generate.py go clients/go")
