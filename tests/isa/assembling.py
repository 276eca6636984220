"""Assemble and link text, for the tests of the binary tools."""

from functools import cache

import pytest

from isa.asm.assembler import assemble
from isa.binary.formats import write_image
from isa.binary.linker import link
from isa.description.targets import load_target
from isa.source import InputError


@cache
def target_of(target):
    return load_target(target) if isinstance(target, str) else target


def linked(target, *texts, base=0, entry="", listing=False):
    target = target_of(target)
    units = [assemble(target, text, f"{n}.s", listing) for n, text in enumerate(texts)]
    return link(target, units, base, entry)


def flat(target, *texts, **options):
    return write_image(target_of(target), linked(target, *texts, **options), "bin")


def mistakes(target, *texts, **options):
    """Each diagnostic's first line."""
    with pytest.raises(InputError) as caught:
        linked(target, *texts, **options)
    return [f"{found.where}: {found.message}" for found in caught.value.diagnostics]
