"""Runs the code in the manual, with the packages installed outside the checkout."""

import re
import subprocess
import sys
import time

import installed
from installed import PREFIX, QUICK_START, ROOT, SCRATCH, USER, Test, run
from servers import Daemon, end


def blocks(page, language, daemon=None):
    text = (ROOT / "docs" / page).read_text()
    if daemon:
        for port, address in {7411: daemon.address, 7412: daemon.resp, 7413: daemon.http}.items():
            text = text.replace(f"127.0.0.1:{port}", address)
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


def split_imports(code):
    imports = re.compile(r"^import (?:\([^)]*\)|.*)\n", re.M)
    return "".join(imports.findall(code)), imports.sub("", code)


def compile_java(name, imports, body, *others):
    source = SCRATCH / f"{name}.java"
    source.write_text(f"{imports} class {name} {{ public static void main(String[] arguments) "
                      f"throws Exception {{\n{body}}}}}")
    run("javac", f"-J{QUICK_START}", "-d", SCRATCH, source, *others)
    return ["java", QUICK_START, name]


class Manual(Test):
    def assert_prints(self, output, code):
        shown = re.findall(r"(?:#|//) => (.*)", code)
        self.assertTrue(shown)
        self.assertEqual(output.splitlines(), shown)

    def test_python(self):
        installed.install_python()
        code = "".join(blocks("python.md", "python", Daemon(self)))
        self.assert_prints(run(sys.executable, "-X", "dev", "-W", "error", "-c", code), code)

    def test_java(self):
        installed.install_java()
        code = "".join(blocks("java.md", "java", Daemon(self)))
        self.assert_prints(run(*compile_java("Tutorial", *split_imports(code))), code)

    def test_go(self):
        imports, body = split_imports("".join(blocks("go.md", "go", Daemon(self))))
        source = f"package main\n{imports}func main() {{\n{body}}}"
        self.assert_prints(run(installed.build_go("tutorial", source)), body)

    def test_c(self):
        installed.install_c()
        folder = self.new_folder()
        [code] = blocks("clients.md", "c")
        (folder / "main.c").write_text(code)
        run("cc", "-std=c99", "-Wall", "-Wpedantic", "-Werror", "main.c", f"-I{PREFIX}/include",
            *USER["CGO_LDFLAGS"].split(), "-lhotledger-embedded", cwd=folder)
        self.assert_prints(run("./a.out", cwd=folder), code)

    def check_retry(self, daemon, command, code):
        """The daemon dies with the example's first attempt unanswered, and comes back."""
        daemon.tell("open", "alice")
        daemon.tell("credit", "alice", "100", "--key", "funds")
        daemon.pause()
        example = subprocess.Popen(command, cwd=ROOT / "tests/clients", env=USER, text=True,
                                   stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.addCleanup(end, example)
        daemon.await_unread_bytes()
        daemon.kill()
        time.sleep(0.1)
        daemon.start()
        self.assert_prints(example.communicate(timeout=60)[0], code)

    def test_node(self):
        daemon = Daemon(self)
        [code] = blocks("clients.md", "js", daemon)
        self.check_retry(daemon, ["node", "--input-type=module", "-e", code], code)

    def test_spring(self):
        daemon = Daemon(self)
        service, use = blocks("clients.md", "java", daemon)
        (SCRATCH / "Wallets.java").write_text(service)
        start = ("Wallets wallets = new org.springframework.context.annotation."
                 "AnnotationConfigApplicationContext(Wallets.class).getBean(Wallets.class);")
        self.check_retry(daemon, compile_java("Shop", split_imports(service)[0], start + use,
                                              SCRATCH / "Wallets.java"), use)
