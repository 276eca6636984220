"""What follows from a description alone: the target, its assembler, linker and simulator.

Each name is imported when it is first used, since a command needs only a few of them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from isa.asm.assembler import assemble
    from isa.binary.disassembler import disassemble
    from isa.binary.formats import write_image
    from isa.binary.linker import link
    from isa.description.targets import load_target
    from isa.sim.simulator import Fault, Simulator
    from isa.source import InputError

__all__ = [
    "Fault",
    "InputError",
    "Simulator",
    "assemble",
    "disassemble",
    "link",
    "load_target",
    "write_image",
]
_HOMES = {
    "Fault": "sim.simulator",
    "InputError": "source",
    "Simulator": "sim.simulator",
    "assemble": "asm.assembler",
    "disassemble": "binary.disassembler",
    "link": "binary.linker",
    "load_target": "description.targets",
    "write_image": "binary.formats",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'isa' has no attribute {name!r}")
        return getattr(import_module(f"isa.{_HOMES[name]}"), name)
