"""Small target files for the tests of the loader."""

import re

import pytest

from isa.description.loader import build_target
from isa.model import Immediate
from isa.source import InputError
from tests.oracles import ROOT

MANUAL = (ROOT / "docs" / "target-file.md").read_text()
MAC, ARM, GCN, HEXAGON, MSP430, PACKETS = re.findall(r"```yaml\n(format: 1\n.*?)```", MANUAL, re.S)
SMALL = "format: 1\nregisters: {gpr: r0..r15, flags: {bits: 1, names: C Z}}\n"


def load(text, path="test.yaml"):
    return build_target(str(path), text)[0]


def errors(text, path="test.yaml"):
    """Each mistake in a file, as (line, message)."""
    with pytest.raises(InputError) as caught:
        load(text, path)
    return [(found.where.line, found.message) for found in caught.value.diagnostics]


def named(target, name):
    return next(instr for instr in target.instructions if instr.name == name)


def values(target, *items):
    """Registers for names, and immediates for numbers."""
    return [target.register_names[i] if isinstance(i, str) else Immediate(i) for i in items]
