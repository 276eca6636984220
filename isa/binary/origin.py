"""Refuse code that was made for an unrelated target.

Code may move between a target and one that extends or edits it: that is how an author sees that old
programs still run.
"""

from __future__ import annotations

from isa import arguments
from isa.binary.image import Image
from isa.model import Target


def check_image(target: object, image: object) -> None:
    checked = arguments.instance("target", target, Target)
    check_origin("the image", arguments.instance("image", image, Image).target, checked)


def check_origin(what: str, origin: Target | None, target: Target) -> None:
    if origin is not None and origin is not target and not _related(origin, target):
        raise arguments.refusal(f"{what} was made for {origin.name}, not for {target.name}")


def _related(one: Target, other: Target) -> bool:
    if _shape(one) != _shape(other):
        return False
    return one.digest == other.digest or not _opcodes(one).isdisjoint(_opcodes(other))


def _opcodes(target: Target) -> set[tuple[str, int, int]]:
    return {(it.name, it.pattern.mask, it.pattern.match) for it in target.instructions}


def _shape(target: Target) -> tuple[int, ...]:
    return target.word, target.big_endian, target.mem.unit, target.code.unit, target.code.index > 0
