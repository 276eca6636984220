"""The options and the loading that the commands that read a linked program share."""

from __future__ import annotations

import argparse

from backend.cli.commands.asm import add_memory_options, address
from isa.binary.elf import MAGIC, read_elf
from isa.binary.image import Image
from isa.model import Target
from isa.source import Location, error

_FORMATS = ("elf", "bin", "ihex", "memh", "mif", "logisim")


def add_image_options(parser: argparse.ArgumentParser, usual_base: str) -> None:
    group = parser.add_argument_group("an image, with the options that it was written with")
    group.add_argument("--format", choices=_FORMATS, help="default: by its name or its first line")
    meaning = f"where the program starts (default: {usual_base})"
    group.add_argument("--base", type=address, metavar="ADDRESS", help=meaning)
    add_memory_options(group.add_argument)


def format_of(args: argparse.Namespace, path: str, data: bytes) -> str:
    if args.format or data.startswith(MAGIC):
        return str(args.format or "elf")
    from isa.binary import raw

    return raw.format_of(path, data)


def read_image(
    target: Target, args: argparse.Namespace, path: str, data: bytes, format: str, usual_base: int
) -> Image:
    """A raw image is entered at its base; failing that, at its first byte."""
    if format == "elf":
        if (args.memory_width, args.load_address) != (None, None):
            options = "--memory-width and --load-address"
            raise error(Location(path), f"{options} do not apply to an ELF file")
        return read_elf(target, data, path)
    from isa.binary.raw import read_raw

    base = usual_base if args.base is None else args.base
    usual = 0 if format == "ihex" else base
    start = usual if args.load_address is None else args.load_address
    image = Image(read_raw(target, data, path, format, args.memory_width, start), base)
    if not image.read(base, 1):
        if args.base is not None:
            raise error(Location(path), f"the image holds nothing at its base, {base:#x}")
        image.entry = image.segments[0].address
    elif format == "ihex" and args.base is None and args.load_address is None:
        image.entry = image.segments[0].address
    return image
