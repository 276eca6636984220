"""List the shipped targets."""

from __future__ import annotations

import argparse
import re

from isa.description.targets import find_target, shipped_targets
from isa.source import read_text


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--paths", action="store_true", help="show each one's file instead")


def main(args: argparse.Namespace) -> int:
    names = shipped_targets()
    width = max(map(len, names))
    for name in names:
        path = find_target(name)
        print(f"{name:{width}}  {path if args.paths else _summary(name, read_text(path))}")
    return 0


def _summary(name: str, text: str) -> str:
    """The first sentence of the comment that opens a file."""
    comment = " ".join(line.lstrip("# ") for line in text.partition("\nformat:")[0].split("\n"))
    sentence = re.split(r"\.(?:\s|$)", comment.removeprefix(f"{name}: "), maxsplit=1)[0]
    return sentence[:1].upper() + sentence[1:]
