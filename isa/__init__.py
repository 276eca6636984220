"""What follows from a description alone: the target, its assembler, linker and simulator.

Each name is imported when it is first used, since a command needs only a few of them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from isa.assembler import assemble
    from isa.disassembler import disassemble
    from isa.formats import write_image
    from isa.linker import link
    from isa.simulator import Fault, Simulator
    from isa.source import InputError
    from isa.targets import load_target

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
    "Fault": "simulator",
    "InputError": "source",
    "Simulator": "simulator",
    "assemble": "assembler",
    "disassemble": "disassembler",
    "link": "linker",
    "load_target": "targets",
    "write_image": "formats",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'isa' has no attribute {name!r}")
        return getattr(import_module(f"isa.{_HOMES[name]}"), name)
