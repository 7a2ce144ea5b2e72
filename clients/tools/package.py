"""Makes the wheel or the jar. The build runs this."""

import argparse
import base64
import hashlib
import platform
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

from generate import ROOT, generate

# These come from the system. A private copy of OpenSSL would miss its security updates, and would
# look for the trusted authorities in the wrong place.
SYSTEM_LIBRARIES = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|ssl|crypto)\.so")


def bundle(library: Path, folder: Path) -> None:
    """Copies `library` to `folder` as libhotledger.so, with the libraries that it needs.

    Those get names of their own, so that they and other copies in the process never stand in for
    each other.
    """
    listing = subprocess.check_output(["ldd", library], text=True)
    needed = {name: Path(path) for name, path in re.findall(r"^\s(\S+) => (/.*) \(", listing, re.M)
              if not SYSTEM_LIBRARIES.match(name) and "/" not in name}
    renames = [word for name in needed for word in ("--replace-needed", name, f"hotledger-{name}")]
    copies = {f"hotledger-{name}": path for name, path in needed.items()}
    folder.mkdir(parents=True)
    for name, path in (copies | {"libhotledger.so": library}).items():
        # One change at a time, because older versions of patchelf garble several.
        shutil.copyfile(path, folder / name)
        for change in (["--set-soname", name], ["--set-rpath", "$ORIGIN"], renames):
            subprocess.run(["patchelf", *change, folder / name], check=True)
    # The terms of what is carried, where the system is Debian or one like it.
    if shutil.which("dpkg-query"):
        patterns = [f"*/{path.resolve().name}" for path in needed.values()]
        owners = subprocess.run(["dpkg-query", "--search", *patterns], capture_output=True,
                                text=True, check=False).stdout
        for owner in set(re.findall(r"^[\w.+-]+(?=:)", owners, re.M)):
            if (terms := Path("/usr/share/doc", owner, "copyright")).exists():
                shutil.copyfile(terms, folder / f"{owner}.copyright")


def files_in(folder: Path) -> list[Path]:
    return sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())


def archive(folder: Path, output: Path) -> None:
    output.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as zipped:
        for path in files_in(folder):
            zipped.write(folder / path, path)


def wheel(library: Path, stage: Path, output: Path) -> None:
    package = stage / "hotledger"
    shutil.copytree(ROOT / "clients/python/hotledger", package,
                    ignore=shutil.ignore_patterns("__pycache__"))
    generate("python", package)
    bundle(library, package / "lib")
    name, version, tag = output.stem.split("-", 2)
    info = stage / f"{name}-{version}.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nRequires-Python: >=3.10\n"
        "Summary: Durable, exactly-once ledger for balances that everyone hits at once\n")
    (info / "WHEEL").write_text(
        f"Wheel-Version: 1.0\nGenerator: hotledger\nRoot-Is-Purelib: false\nTag: {tag}\n")
    record = f"{info.name}/RECORD,,\n"
    for path in files_in(stage):
        data = (stage / path).read_bytes()
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        record += f"{path},sha256={digest},{len(data)}\n"
    (info / "RECORD").write_text(record)
    archive(stage, output)


def jar(library: Path, stage: Path, output: Path, javac: str) -> None:
    # The sources go in too, so that an IDE shows the names of parameters and their comments.
    package = stage / "hotledger"
    shutil.copytree(ROOT / "clients/java/hotledger", package)
    generate("java", package)
    subprocess.run([javac, "-J-XX:TieredStopAtLevel=1", "--release", "17", "-parameters", "-g",
                    "-encoding", "UTF-8", "-Xlint:all", *package.glob("*.java")], check=True)
    machine = platform.machine().replace("x86_64", "amd64")  # As Java's os.arch has it.
    native = package / f"linux-{machine}"
    bundle(library, native)
    (native / "index").write_text("".join(f"{path.name}\n" for path in native.glob("*.so*")))
    (stage / "META-INF").mkdir()
    (stage / "META-INF/MANIFEST.MF").write_text(
        "Manifest-Version: 1.0\nAutomatic-Module-Name: hotledger\n")
    archive(stage, output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="the shared library to carry")
    parser.add_argument("stage", type=Path, help="a folder to work in, which is emptied first")
    parser.add_argument("output", type=Path, help="the .whl or .jar")
    parser.add_argument("--javac", default="javac")
    given = parser.parse_args()
    shutil.rmtree(given.stage, ignore_errors=True)
    if given.output.suffix == ".whl":
        wheel(given.library, given.stage, given.output)
    else:
        jar(given.library, given.stage, given.output, given.javac)


if __name__ == "__main__":
    main()
