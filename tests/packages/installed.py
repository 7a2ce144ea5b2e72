"""Each package, installed in a folder outside the checkout as the manual says."""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from servers import BUILD, ENVIRONMENT, TOKEN, end

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
_scratch = tempfile.TemporaryDirectory(prefix="hotledger-packages-")
SCRATCH = Path(_scratch.name)
PREFIX = SCRATCH / "usr"

# Debian's Jackson and Spring.
JARS = [f"/usr/share/java/{name}.jar" for name in (
    "jackson-core jackson-databind jackson-annotations commons-logging spring3-core spring3-beans "
    "spring3-aop spring3-expression spring3-context spring3-web").split()]
QUICK_START = "-XX:TieredStopAtLevel=1"
USER = {
    **ENVIRONMENT, "PYTHONPATH": str(SCRATCH / "python"),
    "CLASSPATH": os.pathsep.join([str(SCRATCH / "hotledger.jar"), str(SCRATCH), *JARS]),
    "GOPROXY": "off", "GOFLAGS": "-mod=mod", "CGO_CFLAGS": f"-I{PREFIX}/include",
    "CGO_LDFLAGS": f"-L{PREFIX}/lib -Wl,-rpath,{PREFIX}/lib",
}


def run(*words, cwd=SCRATCH, env=USER):
    done = subprocess.run(words, cwd=cwd, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, f"{words} gave {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout


def newest(pattern):
    return max((BUILD / "dist").glob(pattern), key=os.path.getmtime)


@functools.cache
def install_python():
    run(sys.executable, "-m", "pip", "install", "--no-index", "--disable-pip-version-check",
        "--target", SCRATCH / "python", newest("*.whl"))


@functools.cache
def install_java():
    shutil.copy(newest("*.jar"), SCRATCH / "hotledger.jar")


@functools.cache
def install_c():
    run("cmake", "--install", BUILD, "--component", "c-api", "--prefix", PREFIX)


def build_go(name, source):
    """Returns the program that is made of `source`, in a module of its own."""
    install_c()
    # Its path stays the same, so that Go compiles the package once.
    shutil.copytree(ROOT / "clients/go", SCRATCH / "go-package", dirs_exist_ok=True)
    folder = SCRATCH / name
    folder.mkdir()
    (folder / "main.go").write_text(source)
    run("go", "mod", "init", name, cwd=folder)
    run("go", "mod", "edit", "-require=hotledger@v0.0.0", "-replace=hotledger=../go-package",
        cwd=folder)
    run("go", "build", cwd=folder)
    return folder / name


@functools.cache
def player_command(language):
    if language == "python":
        install_python()
        return [sys.executable, shutil.copy(HERE / "player.py", SCRATCH)]
    if language == "java":
        install_java()
        run("javac", f"-J{QUICK_START}", "-d", SCRATCH, HERE / "Player.java")
        return ["java", QUICK_START, "-Xcheck:jni", "Player"]
    names = re.findall(r"^func \((\w+)\) Op", (ROOT / "clients/go/schema.go").read_text(), re.M)
    source = (HERE / "go/player.go").read_text().replace(
        "// installed.py lists", "".join(f"hotledger.{name}{{}}, " for name in names) + "//")
    return [build_go("player", source)]


class Player:
    """A program that uses one package, in one of its styles, as it is told in lines of JSON.

    {"connect": ADDRESSES, "token", "tls_ca_file", "timeout_ms", "standby"}
    {"open": FOLDER, "test_clock"}
    {"close": true}
    {"together": [REQUEST], "timeout_ms"}  makes these calls at once, and lists their results
    {"drain": ACCOUNT, "workers"}          deducts 1 again and again, under keys of its own
    {"stop": true}                         ends that, and lists the balances that it was told

    A result is {"reply"}, {"error": STATUS, "unknown", "replies"}, or {"untyped": true} if the
    language's types can't hold the request. Requests and replies go through those types.
    """

    def __init__(self, test, name, command=None):
        self.name = name
        language, style = name.split()
        self.process = subprocess.Popen(command or [*player_command(language), style],
                                        cwd=SCRATCH, env=USER, stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, text=True)
        test.addCleanup(end, self.process)

    def tell(self, **order):
        print(json.dumps(order), file=self.process.stdin, flush=True)

    def hear(self):
        return json.loads(self.process.stdout.readline())

    def ask(self, **order):
        self.tell(**order)
        return self.hear()

    def connect(self, addresses, **options):
        return self.ask(connect=addresses, **{"token": TOKEN, **options})

    def send(self, request, **options):
        return self.ask(together=[request], **options)[0]


class Test(unittest.TestCase):
    maxDiff = None

    def new_folder(self):
        return Path(self.enterContext(tempfile.TemporaryDirectory(dir=SCRATCH)))
