"""Give the target's registers their parts: banks of values, flags, scratch and frame pointer."""

from __future__ import annotations

from typing import Final

from backend.derive.lemmas import prune
from backend.derive.requirements import allocatable
from backend.mir.liveness import mask_of, units_of
from backend.target.effects import EffectTable
from backend.target.instr_info import InstrInfo
from backend.target.lemmas import Lemma, Place
from backend.target.pattern import Pattern
from backend.target.sequences import LOAD, POP, PUSH, STORE, SUM, Goal, constant_goal
from backend.target.target_info import TargetInfo
from isa.expr import leaves, ops
from isa.model import JUMP, LANE_SCOPE, Immediate, Register, RegisterClass, Target

_FAR: Final = 0x1234  # an offset in a frame that few immediates hold
_WIDE: Final = 0x5A3C96E15A3C691E  # and a constant


def find_homes(target_info: TargetInfo) -> None:
    """Choose the classes that values usually live in: the largest that hold the arguments, and
    that at least half as many operands take as take any other."""
    target, abi, word = target_info.target, target_info.abi, target_info.target.word
    reserved = {register.index for register in abi.reserved}

    def room(registers: RegisterClass) -> tuple[int, int]:
        return len(registers.codes.keys() - reserved), -len(registers.registers)

    for bank, arguments in (
        (target_info.data, abi.arguments),
        (target_info.uniform, abi.uniform_arguments),
    ):
        first = (arguments or abi.results)[:1] if bank is target_info.data else arguments[:1]
        homes = [one for one in target.classes for register in first if register.index in one.codes]
        if not homes:
            continue
        most = max(_takers(target, one) for one in homes)
        bank[word] = max([one for one in homes if 2 * _takers(target, one) >= most], key=room)
        pairs = [
            one
            for one in target.classes
            if one.bits == 2 * word and len(one.registers[0].parts) == 2
            if one.registers[0].parts[0].index in bank[word].codes
        ]
        if bank is target_info.uniform and abi.mask is None:
            continue  # nothing tells its pairs from lane masks
        if pairs and (
            abi.uniform_arguments or abi.stack.bits > word or _computes_on(target, pairs)
        ):
            bank[2 * word] = max(pairs, key=room)
    if word not in target_info.data:
        raise target_info.lacks("no register for arguments or results in its 'abi'")
    if abi.stack.bits not in target_info.data:
        raise target_info.lacks("no pairs of the registers that hold values, for pointers")
    home = target_info.word_class()
    target_info.hard_wired = {r.constant: r for r in home.registers if r.constant is not None}
    target_info.costs.widths = sorted(target_info.data)
    target_info.costs.registers = room(home)[0]
    spaces = [one for one in target.spaces if one.scope == LANE_SCOPE or one.windows]
    target_info.private_spaces = [one.index for one in spaces]


def _takers(target: Target, registers: RegisterClass) -> int:
    """How many operands take any register of a class."""
    operands = [operand for desc in target.instructions for operand in desc.operands]
    return sum(any(registers.within >> one.index & 1 for one in o.classes) for o in operands)


def _computes_on(target: Target, pairs: list[RegisterClass]) -> bool:
    """Pairs that are only loaded and stored are no use for holding values."""
    return any(
        statement.dest is not None
        and statement.dest.op == ops.VAR
        and desc.operands[statement.dest.value].classes[0] in pairs
        and statement.args[0].op == ops.ADD
        for desc in target.instructions
        for statement in desc.statements
    )


def find_banks(target_info: TargetInfo) -> None:
    """Every other class of words that copies lead to and from, but for predicates and flags."""
    if target_info.uniform:  # that bank is a unit of its own
        return
    lemmas = target_info.lemmas
    copies = [one for one in lemmas.sums if one.second is None and one.adds(0) and not one.tied]
    bases = {one for lemma in lemmas.loads + lemmas.stores for one in lemma.first.classes}
    tested = (_tested_classes(target_info.target) | _status_classes(target_info.target)) - bases
    held = set(allocatable(target_info, target_info.word_class()))

    def is_reached(registers: RegisterClass, ways: list[tuple[Place, Place]]) -> bool:
        far = {
            r
            for near, other in ways
            if not held.isdisjoint(near.registers)
            for r in other.registers
        }
        return far.issuperset(allocatable(target_info, registers))

    pending = sorted(target_info.target.classes, key=lambda one: -len(one.registers))
    for registers in pending * 2:  # the second time, through the banks of the first
        members = allocatable(target_info, registers)
        if registers.bits != target_info.target.word or registers in tested:
            continue
        if members and held.isdisjoint(members) and _is_operand(target_info.target, registers):
            if is_reached(registers, [(one.first, one.data) for one in copies]):
                if is_reached(registers, [(one.data, one.first) for one in copies]):
                    target_info.banks.append(registers)
                    held.update(members)


def _is_operand(target: Target, registers: RegisterClass) -> bool:
    return any(registers in o.classes for desc in target.instructions for o in desc.operands)


def _partly_written(target: Target) -> list[Register]:
    indices = {
        statement.dest.value
        for desc in target.instructions
        if desc.reads and desc.writes
        for statement in desc.statements
        if statement.dest is not None and statement.dest.op == ops.REG
        if statement.dest.width > 1 and statement.dest in leaves(statement.args[0])
    }
    return [target.registers[index] for index in sorted(indices)]


def _status_classes(target: Target) -> set[RegisterClass]:
    stack = target.abi.stack if target.abi else None
    partial = {register for register in _partly_written(target) if register is not stack}
    return {one for one in target.classes if not partial.isdisjoint(one.registers)}


def _tested_classes(target: Target) -> set[RegisterClass]:
    """Those whose registers decide whether an instruction jumps."""
    return {
        registers
        for desc in target.instructions
        for statement in desc.statements
        if statement.kind == JUMP and statement.args[0].op == ops.SELECT
        for leaf in leaves(statement.args[0].args[0])
        if leaf.op == ops.VAR
        for registers in desc.operands[leaf.value].classes
    }


def find_special(target_info: TargetInfo) -> None:
    """Tell the registers that hold no values, and with that what else each lemma changes."""
    target, abi = target_info.target, target_info.abi
    values = mask_of([r for one in target_info.value_classes() for r in one.registers])
    values |= mask_of([abi.stack, *filter(None, [abi.link])])
    target_info.special = mask_of(target.registers) & ~values
    position = len(target.registers)
    for register in _partly_written(target):
        if not register.parts and units_of(register) & target_info.special:
            target_info.status_bits[register.index] = position
            position += register.bits
    effects, lemmas = EffectTable(target_info), target_info.lemmas
    for table in (lemmas.sums, lemmas.loads, lemmas.stores, lemmas.pushes, lemmas.pops):
        for lemma in table:
            own = (
                [lemma.data.named]
                if table is not lemmas.stores and table is not lemmas.pushes
                else []
            )
            kept = mask_of([abi.stack, *filter(None, own)])
            lemma.changes = effects.of(lemma.step.desc).changes & ~effects.widen(kept)
        prune(table)
    adding = [one for one in lemmas.sums if one.second is not None or one.immediates is not None]
    results = [one.data.named for one in adding + lemmas.loads if one.bits == target.word]
    target_info.accumulators = [
        r for r in dict.fromkeys(results) if r and units_of(r) & target_info.special
    ]
    places = [p for one in _lemmas(target_info) for p in (one.data, one.first, one.second) if p]
    spoiled = [
        r for one in _lemmas(target_info) for r in one.step.desc.writes if units_of(r) & values
    ]
    target_info.named = list(dict.fromkeys([*filter(None, (p.named for p in places)), *spoiled]))


def _lemmas(target_info: TargetInfo) -> list[Lemma]:
    lemmas = target_info.lemmas
    return lemmas.sums + lemmas.loads + lemmas.stores + lemmas.pushes + lemmas.pops


def _borrowing(target_info: TargetInfo) -> list[Goal]:
    """What must be possible with no register free, for the scavenger to borrow one."""
    register = target_info.abi.results[0]
    return [Goal(PUSH, register, register), Goal(POP, register, register)]


def _usual_goals(instr_info: InstrInfo) -> list[tuple[Goal, int]]:
    """What the allocator and the frame ask for, each with the most that can be free for it."""
    target_info = instr_info.target_info
    abi, first = target_info.abi, target_info.abi.results[0]
    goals = [(goal, instr_info.flags | target_info.scratch) for goal in _borrowing(target_info)]
    for registers in target_info.value_classes():
        members = [r for r in allocatable(target_info, registers) if r not in target_info.named]
        for register in members[-1:]:
            near = abi.stack_offset(0, target_info.target.cells(register.bits))
            far = abi.stack_offset(
                _FAR // abi.stack_align * abi.stack_align, target_info.target.cells(register.bits)
            )
            wanted = [Goal(k, register, abi.stack, at) for k in (LOAD, STORE) for at in (near, far)]
            wanted += [Goal(SUM, register, other) for other in (first, members[0])]
            wanted += [Goal(SUM, first, register), Goal(SUM, register, abi.stack, far)]
            wide = Immediate(ops.signed(_WIDE & ops.mask(register.bits - 1), register.bits))
            wanted += [constant_goal(register, value) for value in (wide, Immediate(0, "symbol"))]
            goals += [(goal, instr_info.all_but(goal)) for goal in wanted]
    return goals


def find_scratch(instr_info: InstrInfo) -> None:
    """Take from the allocator a register that usual goals destroy by name, or that the stack
    cannot be moved without. One that carries arguments or results has to be borrowed instead."""
    target_info, find = instr_info.target_info, instr_info.sequences.find
    abi, home = target_info.abi, target_info.word_class().registers
    spare = instr_info.volatile & ~instr_info.flags & ~mask_of(abi.arguments + abi.results)
    named = [r for r in target_info.named if units_of(r) & spare and r in home]
    for register in named:
        own = units_of(register)
        for goal, free in _usual_goals(instr_info):
            if find(goal, free & ~own) is None and find(goal, free | own) is not None:
                target_info.scratch |= own
    for register in [r for r in home if units_of(r) & spare][-1:]:
        for goal in _borrowing(target_info):
            free = instr_info.flags | target_info.scratch
            if find(goal, free) is None and find(goal, free | units_of(register)) is not None:
                target_info.scratch |= units_of(register)
    target_info.costs.registers -= target_info.scratch.bit_count()
    for table in target_info.patterns + target_info.comparisons if target_info.scratch else []:
        table[:] = [one for one in table if not mask_of(_pinned(one)) & target_info.scratch]


def _pinned(pattern: Pattern) -> list[Register]:
    return [one for one in [pattern.pinned, *(leaf.pinned for leaf in pattern.leaves)] if one]


def find_fragile(instr_info: InstrInfo) -> None:
    """Find the flags that the code which the allocator adds may have to change. An accumulator is
    borrowed instead."""
    target_info, find = instr_info.target_info, instr_info.sequences.find
    flags = instr_info.flags & ~instr_info.effects.widen(mask_of(target_info.accumulators))
    for goal, free in _usual_goals(instr_info):
        if find(goal, free & ~flags) is None:
            for instr in find(goal, free) or []:
                target_info.fragile |= instr_info.effects.of(instr.desc).changes & flags


def find_frame_pointer(target_info: TargetInfo) -> None:
    """The ABI's, or else a preserved register: one that no instruction writes by name."""
    abi = target_info.abi
    instructions = target_info.target.instructions
    computing = [d for d in instructions if not (d.jumps or d.loads or d.stores or d.side_effects)]
    written = mask_of([register for desc in computing for register in desc.writes])
    choices = [*filter(None, [abi.frame]), *abi.preserved[::-1]]
    choices = [r for r in choices if r.bits == abi.stack.bits and r is not abi.link]
    choices.sort(key=lambda register: units_of(register) & written != 0)
    target_info.frame = choices[0] if choices else None
    based = any(lemma.first.holds(abi.stack) for lemma in target_info.lemmas.loads)
    target_info.always_framed = abi.stack.bits > target_info.target.word and not based


def note_used(instr_info: InstrInfo) -> None:
    """Tell `check` of the instructions that primitives are made of, which no pattern need name."""
    target_info, abi = instr_info.target_info, instr_info.target_info.abi
    transfers = [*target_info.jumps, *target_info.calls, target_info.returns]
    transfers += [target_info.indirect_jump, target_info.indirect_call]
    steps = [one.step for one in [*transfers, *target_info.services.values()] if one is not None]
    steps += [step for macro in target_info.macros.values() for step in macro.steps]
    used = [step.desc for step in [*steps, *filter(None, [target_info.trap])]]
    used += filter(None, [target_info.push_list, target_info.pop_list])
    first, size = abi.results[0], abi.stack_align
    goals = [*_borrowing(target_info), Goal(SUM, abi.stack, abi.stack, size)]
    goals += [Goal(SUM, first, abi.stack, abi.stack_offset(size, size))]
    goals += [Goal(kind, first, abi.stack, abi.stack_offset(size, size)) for kind in (LOAD, STORE)]
    others = [r for one in target_info.value_classes() for r in allocatable(target_info, one)[-1:]]
    places = [one.through for one in transfers if one is not None and one.through is not None]
    others += filter(None, [abi.stack, abi.link, *(place.named for place in places)])
    for table in target_info.patterns:
        for pattern in table:
            others += _pinned(pattern)
    for other in dict.fromkeys(others):
        goals += [Goal(SUM, first, other), Goal(SUM, other, first)]
    for goal in goals:
        free = instr_info.all_but(goal) | instr_info.effects.mask(goal.base)
        used += [i.desc for i in instr_info.sequences.find(goal, free & ~units_of(abi.stack)) or []]
    target_info.primitives = {desc.name for desc in used}
    target_info.unselected.update(dict.fromkeys(target_info.primitives, ""))
