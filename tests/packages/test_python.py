"""What only the Python package does. Each script runs in a process of its own."""

import signal
import subprocess
import sys
import textwrap

import installed
from installed import SCRATCH, USER, Test, run
from servers import Daemon, end

START = """
import asyncio, os, signal, sys, threading, time
import hotledger
ADDRESS, FOLDER, TOKEN = *sys.argv[1:], os.environ["HOTLEDGER_TOKEN"]

def raises(kind, call, *given, **named):
    try:
        call(*given, **named)
    except kind as error:
        return str(error)
    raise AssertionError(f"no {kind}")

def fund(ledger):
    ledger.open(account="a")
    ledger.credit(key="funds", account="a", amount=10**6)
    return ledger

def spent(ledger):
    return 10**6 - ledger.balance(account="a").accounts[0].balance
"""


class Python(Test):
    def setUp(self):
        installed.install_python()
        self.daemon = Daemon(self)

    def command(self, script):
        return [sys.executable, "-X", "dev", "-c", START + textwrap.dedent(script),
                self.daemon.address, self.new_folder()]

    def test_the_wheel_needs_only_the_runtimes_and_openssl_of_the_system(self):
        listing = run("ldd", SCRATCH / "python/hotledger/lib/libhotledger.so")
        others = {line.split(".so")[0].strip() for line in listing.splitlines()
                  if "=>" in line and str(SCRATCH) not in line}
        self.assertEqual(others - {"libpthread"},
                         {"libc", "libm", "libgcc_s", "libstdc++", "libssl", "libcrypto"})

    def test_ctrl_c_ends_a_wait_and_other_threads_run_meanwhile(self):
        command = self.command("""
            ledger = fund(hotledger.connect(ADDRESS, token=TOKEN, timeout=100))
            input("connected\\n")
            # These print only if the wait has released the GIL.
            for call in (lambda: ledger.deduct(key="k", account="a", amount=1),
                         lambda: hotledger.connect(ADDRESS, timeout=100)):
                threading.Timer(0.2, print, ["waiting"], {"flush": True}).start()
                raises(KeyboardInterrupt, call)
            input("interrupted\\n")
            assert ledger.deduct(key="k", account="a", amount=1).replayed and spent(ledger) == 1
            input("settled\\n")
            with ledger:
                threading.Timer(0.2, print, ["waiting"], {"flush": True}).start()
                ledger.deduct(key="l", account="a", amount=1)
        """)
        child = subprocess.Popen(
            command, env=USER, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        self.addCleanup(end, child)

        def after(line, action):
            self.assertEqual(child.stdout.readline(), line + "\n")
            action()
            if line != "waiting":
                print(file=child.stdin, flush=True)

        def interrupt():
            child.send_signal(signal.SIGINT)

        after("connected", self.daemon.pause)
        after("waiting", interrupt)
        after("waiting", interrupt)
        after("interrupted", self.daemon.resume)
        after("settled", self.daemon.pause)
        after("waiting", interrupt)
        self.assertEqual(child.wait(20), -signal.SIGINT, child.stderr.read())

    def test_children_of_a_fork_leave_the_parent_alone(self):
        run(*self.command("""
            remote = fund(hotledger.connect(ADDRESS, token=TOKEN))
            embedded = fund(hotledger.open(FOLDER))
            stopping = threading.Event()
            def keep_busy(ledger):
                while not stopping.is_set():
                    assert ledger.balance(account="a")
            threads = [threading.Thread(target=keep_busy, args=[one], daemon=True)
                       for one in [remote, embedded] * 2]
            for thread in threads:
                thread.start()
            for number in range(5):
                if os.fork() == 0:
                    assert remote.deduct(key=f"k{number}", account="a", amount=1)
                    assert "forked" in raises(hotledger.NotRun, embedded.balance, account="a")
                    assert "spawn" in raises(hotledger.NotRun, hotledger.open, FOLDER + "/other")
                    if number % 2:
                        remote.close(), embedded.close()
                    sys.exit(7)
                assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
            stopping.set()
            for thread in threads:
                thread.join()
            assert spent(remote) == 5 and embedded.deduct(key="k", account="a", amount=1)
            assert "in use" in raises(hotledger.NotRun, hotledger.open, FOLDER)
        """))

    def test_a_child_that_closes_an_asyncio_ledger_leaves_the_parents_working(self):
        run(*self.command("""
            async def main():
                async with hotledger.connect_async(ADDRESS, token=TOKEN) as ledger:
                    if os.fork() == 0:
                        try:
                            ledger.close().send(None)
                        finally:
                            os._exit(0)
                    os.wait()
                    assert await asyncio.wait_for(ledger.open(account="a"), 20)
            asyncio.run(main())
        """))

    def test_a_lazy_client_waits_for_a_daemon_that_is_away(self):
        run(*self.command("""
            away = hotledger._native.Source.daemon("127.0.0.1:1", TOKEN, False, None, 0.3, False)
            ledger = hotledger.Ledger(away.lazy())
            assert "gave up after 300 ms" in raises(hotledger.NotRun, ledger.balance, account="a")
        """))

    def test_neither_a_list_nor_a_batch_that_ran_in_part_hides_what_was_charged(self):
        run(*self.command("""
            import subprocess
            ledger = fund(hotledger.connect(ADDRESS, token=TOKEN))
            batch = [hotledger.Deduct(key="d", account="a", amount=1),
                     hotledger.Credit(key="c", account="a", amount=1)]
            assert "run_all" in raises(TypeError, ledger.run, batch)
            add = [os.environ["HOTLEDGER_BUILD"] + "/bin/hotledger", "token", "add"]
            token = subprocess.check_output(add + ["till", "--role", "spend", "--server", ADDRESS])
            till = hotledger.connect(ADDRESS, token=token.decode())
            assert "unauthorized" in raises(hotledger.OutcomeUnknown, till.run_all, batch)
            assert "unauthorized" in raises(hotledger.NotRun, till.run_all, batch[1:])
            assert spent(ledger) == 1
        """))

    def test_closing_under_callers_loses_no_reply(self):
        run(*self.command("""
            for start in (lambda: hotledger.connect(ADDRESS, token=TOKEN),
                          lambda: hotledger.open(FOLDER)):
                ledger, told = fund(start()), []
                def call(name):
                    for number in range(10**6):
                        told.append(ledger.deduct(key=f"{name}-{number}", account="a", amount=1))
                threads = [threading.Thread(target=raises, args=[hotledger.NotRun, call, name])
                           for name in range(16)]
                for thread in threads:
                    thread.start()
                while len(told) < 200:
                    time.sleep(0.01)
                ledger.close()
                for thread in threads:
                    thread.join()
                assert spent(start()) == len(told)

            # The process ends cleanly although threads are still calling.
            ledger = hotledger.open(FOLDER)
            threading.Thread(target=raises, args=[hotledger.NotRun, call, 16], daemon=True).start()
            time.sleep(0.05)
        """))

    def test_a_cancelled_task_disturbs_no_other(self):
        run(*self.command("""
            async def main():
                async with hotledger.connect_async(ADDRESS, token=TOKEN) as ledger:
                    calls = [asyncio.create_task(ledger.deduct(key=f"k{n}", account="a", amount=n))
                             for n in range(1, 21)]
                    await asyncio.sleep(0)
                    for call in calls[::2]:
                        call.cancel()
                assert [(await call).amounts[0] for call in calls[1::2]] == [*range(2, 21, 2)]
                return ledger
            fund(hotledger.connect(ADDRESS, token=TOKEN))
            assert "event loop" in raises(RuntimeError, asyncio.run, asyncio.run(main()).totals())
        """))

    def test_values_that_could_be_misread_are_refused(self):
        run(*self.command("""
            import datetime, decimal, pickle
            ledger = fund(hotledger.open(FOLDER))
            for wrong in ({"amount": 1.0}, {"amount": True}, {"key": 17}, {"up_to": 1},
                          {"happened_at": datetime.datetime(2027, 1, 2)}):
                reply = ledger.deduct(**{"key": "k", "account": "a", "amount": 1, **wrong})
                assert reply.status == "invalid" and not reply, wrong
            for wrong in (decimal.Decimal(1), b"1"):
                raises(TypeError, ledger.deduct, key="k", account="a", amount=wrong)
            assert ledger.refund(key="r", of="funds", amounts=[]).status == "invalid"
            assert spent(ledger) == 0 and pickle.loads(pickle.dumps(reply)) == reply
            assert "no ledger" in raises(hotledger.Error, hotledger.open, "absent", create=False)
            assert "test_clock" in raises(hotledger.Error, hotledger.open, FOLDER, test_clock="now")
        """))
