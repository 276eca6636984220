"""The loader, assembler and linker, for use from Python; docs/python-api.md is the reference.

Arguments are checked here, uncompiled, so that both builds refuse the same ones in the same way.
"""

from __future__ import annotations

from collections.abc import Iterable

from isa import arguments
from isa.arguments import Path
from isa.asm import assembler
from isa.asm.unit import Unit
from isa.binary import disassembler, formats, linker
from isa.binary.image import Image
from isa.binary.origin import check_image, check_origin
from isa.description import targets
from isa.model import Target


def load_target(name_or_path: Path) -> Target:
    """The target that a shipped name or a YAML file describes."""
    return targets.load_target(arguments.path("name_or_path", name_or_path))


def assemble(
    target: Target, text: str, file_name: Path, listing: bool = False, includes: Iterable[Path] = ()
) -> Unit:
    """One file's assembly, for `link`. `.include` looks beside `file_name` and in `includes`."""
    return assembler.assemble(
        arguments.instance("target", target, Target),
        arguments.text("text", text),
        arguments.path("file_name", file_name),
        arguments.flag("listing", listing),
        arguments.each("includes", includes, arguments.path),
    )


def link(
    target: Target,
    units: Iterable[Unit],
    base: int | None = None,
    entry: str = "_start",
    paged: bool = False,
) -> Image:
    """The program at `base`, or where the target's memory starts. `entry` may be empty."""
    arguments.instance("target", target, Target)
    listed = arguments.each("units", units, lambda name, it: arguments.instance(name, it, Unit))
    if len(set(listed)) < len(listed):
        raise arguments.refusal("`units` has one unit twice; assemble its text again for a copy")
    for unit in listed:
        check_origin(f"the unit '{unit.file_name}'", unit.target, target)
    return linker.link(
        target,
        listed,
        None if base is None else arguments.address("base", base, target.code.address),
        arguments.instance("entry", entry, str),
        arguments.flag("paged", paged),
    )


def disassemble(target: Target, image: Image) -> str:
    """Assembly that gives the image's bytes again."""
    check_image(target, image)
    return disassembler.disassemble(target, image)


def write_image(
    target: Target,
    image: Image,
    format: str = "elf",
    width: int | None = None,
    load_address: int | None = None,
    space: str | None = None,
) -> bytes:
    """The contents of a file for a memory of `width` bits a word that starts at `load_address`."""
    check_image(target, image)
    if space is not None:
        space = arguments.choice("space", space, list({target.code.name: 0, target.mem.name: 0}))
    within = target.mem if space == target.mem.name else target.code
    if width is not None:
        width, unit = arguments.integer("width", width), within.unit
        if width % unit or not unit <= width <= formats.MAX_WIDTH:
            raise arguments.wrong("width", f"a multiple of {unit} up to {formats.MAX_WIDTH}", width)
    if load_address is not None:
        load_address = arguments.address("load_address", load_address, within.address)
    format = arguments.choice("format", format, formats.FORMATS)
    return formats.write_image(target, image, format, width, load_address, space)
