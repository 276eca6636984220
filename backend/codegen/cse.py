"""Common subexpression elimination (CSE): mostly of constants, addresses and parts of expansions.

Requires machine SSA, and leaves it without dead code. A condition is reused only while it is the
last of its kind to have been set in the block, since flags and predicates cannot be spilled.
"""

from __future__ import annotations

from typing import Final

from backend import mir
from backend.mir import MachineFunction, MachineInstr, cfg, same_value
from backend.mir.liveness import mask_of
from backend.mir.ssa import is_self_contained, remove_dead_code, sets_flags_for_next
from backend.target.context import Context
from backend.target.register_file import register_file
from isa.model import Immediate, Register

_CANDIDATES: Final = 8  # of the earlier instructions with one hash, so that time stays linear


def _hash(instr: MachineInstr) -> int:
    """Of the opcode and inputs. It stays below 62 bits, where compiled integers are unboxed."""
    key, defs = instr.desc.index, instr.desc.defs
    for position, value in enumerate(instr.ops):
        if isinstance(value, Immediate):
            key += (value.value & 0xFFFFFFFF) + value.slot + (hash(value.symbol) & 0xFFFFFF)
        elif isinstance(value, Register) and position not in defs:
            key += value.index
        key = key * 4099 & 0xFFFFFFFFFFFF
    return key


def _same_inputs(a: MachineInstr, b: MachineInstr) -> bool:
    if a.desc is not b.desc:
        return False
    for position, value in enumerate(a.ops):
        if position in a.desc.defs:
            if a.register(position).virtual_class is not b.register(position).virtual_class:
                return False
        elif not same_value(value, b.ops[position]):
            return False
    return True


def _rename(instr: MachineInstr, replacements: dict[int, Register]) -> None:
    values = instr.ops
    for position in instr.desc.inputs:
        value = values[position]
        if isinstance(value, Register):
            values[position] = replacements.get(value.index, value)
    if instr.extra_uses:
        instr.extra_uses = [
            replacements.get(register.index, register) for register in instr.extra_uses
        ]


def eliminate_common_code(function: MachineFunction, context: Context) -> None:
    forest = cfg.analyse(function)
    dominators = forest.dominators
    classes = register_file(context.instr_info, False).classes
    banks = list(context.target_info.data.values())
    replacements: dict[int, Register] = {}
    seen: dict[int, list[tuple[MachineInstr, int]]] = {}
    for block in function.blocks:
        kept: list[MachineInstr] = []
        instrs = block.instrs
        condition: MachineInstr | None = None
        for position, instr in enumerate(instrs):
            available = None
            desc = instr.desc
            if replacements:
                _rename(instr, replacements)
            movable = instr.is_pure() and desc.index != mir.UNDEF and is_self_contained(instr)
            held = instr.register(desc.defs[0]).virtual_class if movable else None
            if held is not None and not classes[held.index].spill_bytes and held not in banks:
                available = condition if condition and _same_inputs(condition, instr) else None
                condition = available or instr
            elif movable and not sets_flags_for_next(instrs, position):
                earlier = seen.setdefault(_hash(instr), [])
                for other, home in earlier[-_CANDIDATES:]:
                    if dominators.dominates(home, block.index) and _same_inputs(other, instr):
                        # A lane mask has no bit for the lanes that had left its loop earlier.
                        head = (
                            forest.header[home] if desc.per_lane and _gives_uniform(instr) else -1
                        )
                        if head < 0 or forest.is_in_loop(block.index, head):
                            available = other
                if available is None:
                    earlier.append((instr, block.index))
            if available is None and (desc.writes or desc.side_effects or instr.flags & mir.CALL):
                plain = instr.is_pure() and not desc.defs and not desc.reads
                plain = plain and _reads_virtuals(instr)
                available = (
                    condition if plain and condition and _same_inputs(condition, instr) else None
                )
                if plain or not _leaves_alone(instr, condition):
                    condition = instr if plain else None
            elif available is None and condition and condition.desc.writes:
                condition = condition if _leaves_alone(instr, condition) else None
            if available is None:
                kept.append(instr)
                continue
            context.count("cse.removed")
            for place in desc.defs:
                replacements[instr.register(place).index] = available.register(place)
        block.instrs = kept
    for block in function.blocks:
        for instr in block.instrs:
            if instr.desc.index != mir.PHI:
                break
            _rename(instr, replacements)
    remove_dead_code(function)


def _gives_uniform(instr: MachineInstr) -> bool:
    return any(one.virtual_class is not None and one.virtual_class.uniform for one in instr.defs())


def _leaves_alone(instr: MachineInstr, setter: MachineInstr | None) -> bool:
    """Whether the named registers that a comparison set outlast an instruction."""
    if setter is None or instr.desc.side_effects or instr.flags & mir.CALL:
        return False
    return bool(setter.desc.writes) and not mask_of(instr.defs()) & mask_of(setter.desc.writes)


def _reads_virtuals(instr: MachineInstr) -> bool:
    return all(r.virtual_class is not None or r.constant is not None for r in instr.uses())
