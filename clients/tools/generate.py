"""Writes one language's types for commands and replies. For example:

    python3 clients/tools/generate.py go clients/go
"""

import argparse
from pathlib import Path

import for_go
import for_java
import for_python
from model import Model

LANGUAGES = {"go": for_go.files, "java": for_java.files, "python": for_python.files}
ROOT = Path(__file__).resolve().parents[2]


def generate(language: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in LANGUAGES[language](Model(ROOT / "docs/openapi.json")).items():
        (folder / name).write_text(text, "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("language", choices=LANGUAGES)
    parser.add_argument("folder", type=Path)
    generate(**vars(parser.parse_args()))
