"""Print an ELF or flat binary file as assembly that `asm` turns back into the same bytes."""

from __future__ import annotations

import argparse
import sys

from backend.cli.commands.asm import address
from isa.binary.elf import MAGIC, read_elf
from isa.binary.image import Image, Segment
from isa.source import Location, error, read_bytes, write_whole

MAX_BYTES = 16 << 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN", help="an ELF file, or raw bytes")
    parser.add_argument("-o", dest="output", metavar="OUT", help="write here, not to stdout")
    parser.add_argument(
        "--base", type=address, default=0, metavar="ADDRESS", help="where raw bytes start"
    )


def main(args: argparse.Namespace) -> int:
    from isa.binary.disassembler import disassemble
    from isa.description.targets import load_target

    target = load_target(args.target)
    data = read_bytes(args.input, MAX_BYTES)
    if not data:
        raise error(Location(args.input), "the file is empty")
    if data.startswith(MAGIC):
        image = read_elf(target, data, args.input)
    elif args.base + len(data) > 1 << target.word:
        space = f"the {target.word}-bit address space"
        raise error(Location(args.input), f"{len(data)} bytes at {args.base:#x} overrun {space}")
    else:
        image = Image([Segment(args.base, data, executable=True)], args.base)
    text = disassemble(target, image)
    if args.output in (None, "-"):
        sys.stdout.write(text)
    else:
        write_whole(args.output, text.encode())
    return 0
