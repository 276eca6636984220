"""Print an ELF file or a raw image as assembly that `asm` turns back into the same bytes."""

from __future__ import annotations

import argparse
import sys

from backend.cli.commands import images
from isa.source import Location, error, read_bytes, write_whole

MAX_BYTES = 16 << 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN", help="an ELF file, or a raw image")
    parser.add_argument("-o", dest="output", metavar="OUT", help="write here, not to stdout")
    images.add_image_options(parser, "0, or the start of the ROM")


def main(args: argparse.Namespace) -> int:
    from isa.binary.disassembler import disassemble
    from isa.description.targets import load_target

    target = load_target(args.target)
    data = read_bytes(args.input, MAX_BYTES)
    if not data:
        raise error(Location(args.input), "the file is empty")
    format = images.format_of(args, args.input, data) or "bin"
    base = 0 if target.memory.rom is None else target.memory.rom.start
    image = images.read_image(target, args, args.input, data, format, base)
    if sum(len(segment.data) for segment in image.segments) > MAX_BYTES:
        raise error(Location(args.input), f"the image passes the limit of {MAX_BYTES >> 20} MiB")
    text = disassemble(target, image)
    if args.output in (None, "-"):
        sys.stdout.write(text)
    else:
        write_whole(args.output, text.encode())
    return 0
