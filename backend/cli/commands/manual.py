"""Write an instruction set's reference as a page."""

from __future__ import annotations

import argparse

from backend.tools.pages.manual import manual
from isa.description.targets import load_target
from isa.source import write_whole


def configure(parser: argparse.ArgumentParser) -> None:
    hint = "write the page here, not to stdout"
    parser.add_argument("-o", dest="output", metavar="OUT", default="-", help=hint)


def main(args: argparse.Namespace) -> int:
    text = manual(load_target(args.target))
    if args.output == "-":
        print(text, end="")
    else:
        write_whole(args.output, text.encode(errors="replace"))
    return 0
