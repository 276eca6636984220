"""What follows from a description alone: the target, its assembler, linker and simulator.

Each name is imported when it is first used, since a command needs only a few of them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from isa.api import assemble, disassemble, link, load_target, write_image
    from isa.arguments import ArgumentError
    from isa.asm.unit import Unit
    from isa.binary.image import Image, Segment
    from isa.model import Instruction, Memory, Register, Target
    from isa.sim.engine.profile import Profile
    from isa.sim.lanes.launch import Local, launch
    from isa.sim.simulator import Fault, Simulator
    from isa.source import Diagnostic, InputError, Location

__all__ = [
    "ArgumentError",
    "Diagnostic",
    "Fault",
    "Image",
    "InputError",
    "Instruction",
    "Local",
    "Location",
    "Memory",
    "Profile",
    "Register",
    "Segment",
    "Simulator",
    "Target",
    "Unit",
    "assemble",
    "disassemble",
    "launch",
    "link",
    "load_target",
    "write_image",
]
_HOMES = {  # of those that are not in `api`
    "ArgumentError": "arguments",
    "Diagnostic": "source",
    "Fault": "sim.simulator",
    "Image": "binary.image",
    "InputError": "source",
    "Instruction": "model",
    "Local": "sim.lanes.launch",
    "Location": "source",
    "Memory": "model",
    "Profile": "sim.engine.profile",
    "Register": "model",
    "Segment": "binary.image",
    "Simulator": "sim.simulator",
    "Target": "model",
    "Unit": "asm.unit",
    "launch": "sim.lanes.launch",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'isa' has no attribute {name!r}")
        return getattr(import_module(f"isa.{_HOMES.get(name, 'api')}"), name)
