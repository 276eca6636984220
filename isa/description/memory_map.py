"""Read `spaces` and `memory`: the address spaces, and what lies where in them."""

from __future__ import annotations

import copy
import re
from typing import Final

from isa.description.inheritance import Description
from isa.description.schema import AreaSpec, SpaceSpec
from isa.description.yaml_tree import Text
from isa.model import DEVICE_SCOPE, Area, Space, Target
from isa.model.effects import replace_kinds
from isa.model.spaces import code_area
from isa.source import Location, error, suggest

MAX_SPACES: Final = 64
_USUAL_START: Final = 0x10000
_USUAL_SIZE: Final = 64 << 20
_USUAL_STACK: Final = 8 << 20
_PAGE: Final = 0x100
_LEAST_PAGED: Final = 0x1000  # cells of a space that can spare a page at each end


def add_spaces(target: Target, description: Description) -> None:
    specs = description.spec.spaces
    for name in specs:
        if not re.fullmatch(r"[A-Za-z_]\w*(?<!\d)", name, re.ASCII):
            raise error(name.where, "a space's name is a word that does not end in a digit")
    if len(specs) > MAX_SPACES:
        raise error(description.places["spaces"], f"this passes the limit of {MAX_SPACES} spaces")
    named = {"mem": SpaceSpec()} | {str(name): spec for name, spec in specs.items()}
    target.spaces = [
        Space(name, index, spec.unit, spec.address or target.word)
        for index, (name, spec) in enumerate(named.items())
    ]
    target.mem = target.spaces[0]
    target.code = next((space for space in target.spaces if space.name == "code"), target.mem)
    target.address_bits = max(target.word, target.mem.address, target.code.address)
    for name, spec in specs.items():
        if spec.scope != DEVICE_SCOPE or spec.windows:
            if name in ("mem", "code") or description.spec.lanes is None:
                message = "`scope` and `windows` need `lanes`, and a space other than mem and code"
                raise error(name.where, message)
            _share(target, name, specs)


def _share(target: Target, name: Text, specs: dict[Text, SpaceSpec]) -> None:
    spaces = {space.name: space for space in target.spaces}
    space, spec = spaces[name], specs[name]
    space.scope = spec.scope
    if spec.windows and (spec.scope != DEVICE_SCOPE or space.unit != target.mem.unit):
        raise error(name.where, "a space with `windows` has no `scope`, and the cells of mem")
    areas: dict[str, Area] = {}
    for inner, start in spec.windows.items():
        if inner not in specs or specs[inner].windows or spaces[inner].unit != space.unit:
            message = f"'{inner}' must be a space with no windows, and with the cells of '{name}'"
            raise error(inner.where, message + suggest(inner, specs))
        areas[f"the window '{inner}'"] = Area(start, 1 << spaces[inner].address)
        if start + (1 << spaces[inner].address) > 1 << space.address:
            raise error(inner.where, f"this must lie within the {space.address}-bit address space")
        space.windows.append((spaces[inner], start))
    _check_apart(areas, name.where)


def add_memory(target: Target, description: Description) -> None:
    spec, memory, mem = description.spec.memory, target.memory, target.mem
    where = description.places.get("memory", target.where)
    taken: dict[str, Area] = {}  # of `mem`
    if spec.rom is not None:
        memory.rom = _area(target.code, spec.rom, description.places["memory.rom"])
        taken |= {"the ROM": memory.rom} if target.code is mem else {}
    for name, area in spec.areas.items():
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise error(name.where, "an area's name is a word")
        taken[f"the area '{name}'"] = memory.areas[str(name)] = _area(mem, area, name.where)
    end = 1 << mem.address
    # A small space has a page left free at each end, for vectors and devices.
    margin = _PAGE if _LEAST_PAGED <= end <= _USUAL_START and target.code is mem else 0
    memory.start = _USUAL_START if end > _USUAL_START else margin
    for other in sorted(taken.values(), key=lambda area: area.start):
        if 0 <= memory.start - other.start < other.size:
            memory.start = other.start + other.size
    memory.start = memory.start if spec.start is None else spec.start
    above = [other.start for other in taken.values() if other.start > memory.start]
    room = min([end - margin, *above]) - memory.start
    memory.size = min(room, _USUAL_SIZE) if spec.size is None else spec.size
    share = min(memory.size // 8, _USUAL_STACK) & -16
    memory.stack_size = share if spec.stack is None else spec.stack
    memory.output, memory.input, memory.exit = spec.output, spec.input, spec.exit
    if memory.size <= 0 or memory.start + memory.size > end:
        raise error(where, f"memory must lie within the {mem.address}-bit address space")
    _check_apart(taken | {"the RAM": Area(memory.start, memory.size)}, where)
    if code_area(target).start % target.code_align:
        raise error(
            where, f"`start` must be a multiple of {target.code_align}, as instructions are"
        )
    if memory.stack_size > memory.size:
        raise error(description.places["memory.stack"], "the stack is larger than the memory")
    for key in ("output", "input", "exit"):
        if (getattr(spec, key) or 0) >= end:
            message = f"this address has more than {mem.address} bits"
            raise error(description.places[f"memory.{key}"], message)


def _area(space: Space, spec: AreaSpec, where: Location) -> Area:
    if not spec.size:
        raise error(where, "this needs a `size`")
    if spec.start + spec.size > 1 << space.address:
        raise error(where, f"this must lie within the {space.address}-bit address space")
    return Area(spec.start, spec.size)


def _check_apart(areas: dict[str, Area], where: Location) -> None:
    ordered = sorted(areas.items(), key=lambda item: item[1].start)
    for (name, low), (other, high) in zip(ordered, ordered[1:], strict=False):
        if low.start + low.size > high.start:
            raise error(where, f"{name} and {other} overlap at {high.start:#x}")


def accept_labels(target: Target, _: Description) -> None:
    """A jump's operand that holds every address at which code can lie takes any label."""
    area = code_area(target)
    first, last = area.start, area.start + area.size - target.code_align
    for instr in target.instructions:
        for operand in instr.operands if instr.jumps else []:
            kind = copy.copy(operand.kinds[-1])
            plain = kind.registers is None and kind.table is None and kind.register_list is None
            covers = kind.low <= first and last <= kind.high and kind.align <= target.code_align
            if plain and covers and not (kind.relative or kind.symbolic):
                kind.symbolic = True
                replace_kinds(instr, operand.index, [*operand.kinds[:-1], kind])
