"""Daemons and clusters on loopback, for one test each."""

import itertools
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

BUILD = Path(os.environ["HOTLEDGER_BUILD"]).resolve()
PROGRAM = BUILD / "bin/hotledger"
TOKEN = "a-token-for-these-tests"
ENVIRONMENT = {**os.environ, "HOTLEDGER_TOKEN": TOKEN, "HOTLEDGER_SERVER": "", "no_proxy": "*"}

# No other test uses it, so a port on it stays free while its server is down.
HOST = f"127.{1 + (os.getpid() >> 16)}.{os.getpid() >> 8 & 255}.{os.getpid() & 255}"


# They are below the ephemeral ones, and none is given out twice.
PORTS = itertools.count(20_000)


def free_address():
    return f"{HOST}:{next(PORTS)}"


def eventually(attempt, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := attempt()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def end(process):
    with process:
        process.kill()


class Daemon:
    """It can be killed, and started again on the same addresses."""

    def __init__(self, test, *flags):
        self.folder = test.new_folder()
        self.address, self.resp, self.http = free_address(), free_address(), free_address()
        self.flags = ["--listen", self.address, "--resp", self.resp, "--http", self.http, *flags]
        test.addCleanup(self.kill)
        self.start()

    def start(self):
        # A node gives up while etcd is starting, and is then started again.
        eventually(self._try_to_start)

    def _try_to_start(self):
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen(
                [PROGRAM, "serve", "--data", self.folder / "ledger", *self.flags], env=ENVIRONMENT,
                stdout=subprocess.PIPE, stderr=log, text=True)
        ready = "ready\n" in self.process.stdout
        if not ready:
            self.kill()
        return ready

    def kill(self):
        end(self.process)

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def await_unread_bytes(self):
        """Waits until a client has sent something to this daemon, which is paused."""
        ports = [f"sport = :{one.split(':')[1]}" for one in (self.address, self.resp, self.http)]
        listing = ["ss", "-Htn", "state", "established", f"src {HOST} and ( {' or '.join(ports)} )"]
        eventually(lambda: any(not line.startswith("0 ") for line in
                               subprocess.check_output(listing, text=True).splitlines()))

    def tell(self, *words):
        return subprocess.check_output([PROGRAM, *words, "--server", self.address],
                                       env=ENVIRONMENT, text=True, stderr=subprocess.DEVNULL)

    def leads(self):
        if self.process.poll() is not None:
            return False
        with socket.create_connection(self.http.split(":")) as probe:
            probe.sendall(b"GET /healthz HTTP/1.1\r\n\r\n")
            return probe.recv(100).startswith(b"HTTP/1.1 200")


def start_cluster(test, size):
    clients, peers = f"http://{free_address()}", f"http://{free_address()}"
    etcd = subprocess.Popen(
        ["etcd", "--data-dir", test.new_folder(), "--listen-client-urls", clients,
         "--advertise-client-urls", clients, "--listen-peer-urls", peers,
         "--initial-advertise-peer-urls", peers, "--initial-cluster", f"default={peers}",
         "--heartbeat-interval", "20", "--election-timeout", "200"],
        env=ENVIRONMENT, stderr=subprocess.DEVNULL)
    test.addCleanup(end, etcd)
    return [Daemon(test, "--etcd", clients, "--cluster", "test") for _ in range(size)]


def make_certificate(folder):
    """Returns the files of a certificate that is its own authority, and of its key."""
    files = folder / "cert.pem", folder / "key.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=test", "-addext",
                    f"subjectAltName=IP:{HOST}", "-out", files[0], "-keyout", files[1]],
                   check=True, capture_output=True)
    return files
