"""Assemble and link assembly files alone, with no runtime."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable

from backend.frontend.assembly_source import read_assembly
from isa.binary.formats import FORMATS, write_image
from isa.binary.image import Image
from isa.model import Target
from isa.source import Diagnostic, InputError, Location, error, write_whole


def address(text: str) -> int:
    """The type of an option that takes an address, in any base."""
    value = int(text, 0)
    if not 0 <= value < 1 << 64:
        raise ValueError(text)
    return value


def add_format_options(parser: argparse.ArgumentParser) -> None:
    """`args.base` is for the linker; `write_output` applies the others."""
    group = parser.add_argument_group("output")
    group.add_argument("--format", choices=FORMATS, help="the kind of file to write")
    group.add_argument("--base", type=address, metavar="ADDRESS", help="link the program here")
    add_memory_options(group.add_argument)
    meaning = "the memory that the file fills, if code has its own: code (the default) or mem"
    group.add_argument("--space", metavar="NAME", help=meaning)


def add_memory_options(add: Callable[..., object]) -> None:
    add(
        "--memory-width",
        type=int,
        metavar="BITS",
        help="of the words of the memory that the file fills (default: the target's word; "
        "8 for bin and ihex)",
    )
    add(
        "--load-address",
        type=address,
        metavar="ADDRESS",
        help="of that memory's first word (default: the program's first byte; 0 for ihex)",
    )


def write_output(target: Target, image: Image, args: argparse.Namespace, default: str) -> None:
    """Write an image to `args.output`, or to stdout, in `args.format` or else the default."""
    chosen = args.format or default
    if chosen in ("elf", "listing") and (args.memory_width, args.load_address) != (None, None):
        options = "--memory-width and --load-address"
        raise error(Location(), f"{options} do not apply to the format '{chosen}'")
    if chosen in ("elf", "listing") and args.space is not None:
        raise error(Location(), f"--space does not apply to the format '{chosen}'")
    data = write_image(target, image, chosen, args.memory_width, args.load_address, args.space)
    if args.output not in (None, "-"):
        write_whole(args.output, data, executable=chosen == "elf")
    elif chosen in ("elf", "bin") and sys.stdout.isatty():
        raise error(Location(), f"the format '{chosen}' is not text; name a file with -o")
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(data)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="IN.s")
    parser.add_argument(
        "-o", dest="output", metavar="OUT", help="write bin here (default: a listing on stdout)"
    )
    parser.add_argument(
        "-I",
        dest="includes",
        action="append",
        default=[],
        metavar="DIR",
        help="search this folder for .include and .incbin",
    )
    parser.add_argument(
        "-D",
        dest="defines",
        action="append",
        default=[],
        metavar="NAME[=VALUE]",
        help="define a macro for .S files",
    )
    add_format_options(parser)


def main(args: argparse.Namespace) -> int:
    from isa.asm.assembler import assemble
    from isa.binary.linker import link
    from isa.description.targets import load_target

    target = load_target(args.target)
    default = "listing" if args.output is None else "bin"
    flags = [f"-I{folder}" for folder in args.includes] + [f"-D{name}" for name in args.defines]
    units = []
    diagnostics: list[Diagnostic] = []
    for path in args.inputs:
        try:
            text = read_assembly(target, path, flags)
            listing = (args.format or default) == "listing"
            units.append(assemble(target, text, path, listing, args.includes))
            for warning in units[-1].warnings:
                print(warning, file=sys.stderr)
        except InputError as failure:
            diagnostics += failure.diagnostics
    if diagnostics:
        raise InputError(diagnostics)
    placed = target.memory.rom is not None or any(unit.origin is not None for unit in units)
    base = args.base if placed else args.base or 0
    write_output(target, link(target, units, base, entry=""), args, default)
    return 0
