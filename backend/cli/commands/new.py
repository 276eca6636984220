"""Start a target: a folder with a small working description, an example and a golden test."""

from __future__ import annotations

import argparse
import os
import re
import shlex

from isa.source import Location, error, read_text, write_whole

_TEMPLATES = os.path.join(os.path.dirname(os.path.dirname(__file__)), "templates")
_FILES = ("NAME.yaml", "hello.c", "tests/select.c")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the folder to make, and the target's name")


def main(args: argparse.Namespace) -> int:
    folder = os.path.normpath(args.name).removesuffix(".yaml")
    name = os.path.basename(os.path.abspath(folder))
    if not args.name or not re.fullmatch(r"\w[\w.+-]{0,63}", name):
        rule = "up to 64 letters, digits and _ . + -"
        raise error(
            Location(), f"'{name[:80] if args.name else ''}' cannot name a target; use {rule}"
        )
    paths = [os.path.join(folder, file.replace("NAME", name)) for file in _FILES]
    for path in paths:
        if os.path.lexists(path):
            raise error(Location(path), "this exists already, so nothing was written")
    try:
        os.makedirs(os.path.join(folder, "tests"), exist_ok=True)
    except OSError as failure:
        raise error(Location(folder), f"cannot make this folder: {failure.strerror}") from None
    for file, path in zip(_FILES, paths, strict=True):
        text = read_text(os.path.join(_TEMPLATES, file)).replace("NAME", name)
        write_whole(path, text.encode())
    target, example, test = map(shlex.quote, paths)
    print(f"Wrote {target}, {example} and {test}. Try:\n")
    print(f"  isaforge check -t {target}")
    print(f"  isaforge run -t {target} {example}")
    print(f"  isaforge test {test}")
    return 0
