"""Hand machine IR to the register allocator, and take its answer back.

Leaves physical registers only, no phis, and SPILL, RELOAD and COPY for `frame` to expand.
"""

from __future__ import annotations

from typing import Final

import regalloc
from backend import ir, mir
from backend.codegen.regalloc.chains import hide_repeats, isolate_long_chains
from backend.codegen.regalloc.flags import bundles
from backend.codegen.regalloc.lanes import (
    check_written_masks,
    has_varying_virtuals,
    is_uniform,
    spare_masks,
    spill_with_first_lanes,
)
from backend.codegen.regalloc.returns_twice import save_across_second_returns
from backend.mir import MachineBlock, MachineFunction, MachineInstr, cfg
from backend.mir.liveness import mask_of, units_of
from backend.target.context import Context
from backend.target.lemmas import holds
from backend.target.masks import changes_lanes, divergence
from backend.target.moves import Moves
from backend.target.pattern import UNIT
from backend.target.register_file import is_parked, register_file, uses_slots
from isa.model import Immediate, Register, RegisterClass, Value
from isa.source import error

# The wave goes both ways at a divergent branch, and code on an edge needs a mask of its own.
_MASKED_EDGE: Final = 3


class _Allocator:
    """With `uniform`, it sees only the registers that are uniform, or only those that are not."""

    def __init__(
        self, function: MachineFunction, context: Context, uniform: bool | None = None
    ) -> None:
        self.function = function
        self.context = context
        self.target_info = context.target_info
        self.moves = Moves(context.instr_info)
        self.physical = context.target.registers
        self.uniform = uniform
        self.reserved = mask_of(self.target_info.abi.reserved)
        self.groups: list[list[MachineInstr]] = []  # by origin
        self.isolated: set[MachineInstr] = set()  # copies that are not to be coalesced
        self.unpinned: dict[MachineInstr, list[Value]] = {}  # operands, for a second attempt

    def _is_hidden(self, value: Value) -> bool:
        if self.uniform is None or not isinstance(value, Register) or value is mir.NOTHING:
            return False
        return is_uniform(value) != self.uniform

    def _indices(self, registers: list[Register]) -> list[int]:
        """A hidden one is shown as the mask, which the allocator takes no notice of."""
        mask = self.target_info.abi.mask
        if self.uniform is None or mask is None:
            return [register.index for register in registers]
        return [mask.index if self._is_hidden(one) else one.index for one in registers]

    def _solve(self, file: regalloc.RegisterFile) -> regalloc.Allocation:
        function, self.groups = self.function, []
        blocks = [self._block(block) for block in function.blocks]
        classes = [r.virtual_class.index for r in function.virtuals if r.virtual_class is not None]
        allocate = regalloc.allocate_checked if self.context.verify else regalloc.allocate
        try:
            return allocate(file, regalloc.Function(blocks, classes))
        except regalloc.AllocationError as failure:
            if self.target_info.chains is not None and not self.isolated:
                self.isolated = isolate_long_chains(function, self.context.instr_info)
                if self.isolated:
                    return self._solve(file)
            line = self.groups[failure.origin][0] if failure.origin >= 0 else None
            where = function.where if line is None else function.location(line)
            raise error(where, f"'{function.name}' has too few registers: {failure}") from None

    def run(self) -> None:
        function, context, target_info = self.function, self.context, self.target_info
        launched, spare = function.kernel is not None, list[Register]()
        repeats = [] if target_info.chains is None else hide_repeats(function)
        framed = function.dynamic_stack or (target_info.always_framed and uses_slots(function))
        file = register_file(context.instr_info, framed, launched)
        allocation = self._solve(file)
        if allocation.slots and target_info.always_framed and not framed:
            file = register_file(context.instr_info, True, launched)
            allocation = self._solve(file)
        if self.uniform and allocation.slots:
            spare = spare_masks(target_info, function)
            file = register_file(context.instr_info, function.dynamic_stack, launched, spare)
            allocation = self._solve(file)
        if self.uniform is None and changes_lanes(function, target_info.abi.mask):
            check_written_masks(function, allocation, self.physical)
        first, align = len(function.slots), target_info.abi.stack_align
        function.slots += [ir.Slot(ir.LOCAL, size, min(size, align)) for size in allocation.slots]
        for index, block in enumerate(function.blocks):
            block.instrs = [
                instr
                for instr in (block.instrs if self.uniform is False else [])
                if instr.desc.index == mir.PHI and self._is_hidden(instr.ops[0])
            ]
            for shown in allocation.blocks[index]:
                self._take_back(shown, first, block.instrs)
        for instr, position in repeats:
            instr.ops[position] = instr.ops[-1]
        if self.uniform is False:
            return
        function.virtuals = []
        if spare and target_info.masks is not None:
            spill_with_first_lanes(function, target_info.masks, spare)
        uniform = target_info.uniform.get(context.target.word)
        if allocation.slots and uniform is not None and is_parked(context.instr_info, uniform):
            self._park(file, uniform)

    def _park(self, file: regalloc.RegisterFile, uniform: RegisterClass) -> None:
        """Give each slot of a uniform value a vector register that nothing else uses."""
        function = self.function
        instrs = [instr for block in function.blocks for instr in block.instrs]
        used = {unit for instr in instrs for r in instr.uses() + instr.defs() for unit in r.units}
        used.update([unit for instr in instrs for unit in instr.clobbers or []])
        free = [n for n in file.classes[self.target_info.word_class().index].order if n not in used]
        homes: dict[int, int] = {}
        for instr in instrs:
            if instr.desc.index in (mir.SPILL, mir.RELOAD) and holds(uniform, instr.ops[0]):
                number = homes.setdefault(instr.immediate(1).slot, len(homes))
                if number >= len(free):
                    raise error(function.where, f"'{function.name}' has too few registers")
                home, spills = self.physical[free[number]], instr.desc.index == mir.SPILL
                instr.desc = mir.PSEUDOS[mir.COPY]
                instr.ops = [home, instr.ops[0]] if spills else [instr.ops[0], home]

    def _block(self, block: MachineBlock) -> regalloc.Block:
        shown = regalloc.Block(block.frequency, block.loop_depth)
        shown.preds = [pred.index for pred in block.preds]
        shown.succs = [succ.index for succ in block.succs]
        groups = bundles(block, self.context.instr_info) if self.target_info.fragile else None
        for position, instr in enumerate(block.instrs):
            if instr.desc.index == mir.PHI:
                if not self._is_hidden(instr.ops[0]):
                    sources = self._indices(instr.extra_uses)
                    shown.phis.append(regalloc.Phi(instr.register(0).index, sources))
            elif groups is not None and len(groups[position]) > 1:
                if groups[position][0] is instr:
                    self._show_group(groups[position], shown.instrs)
            elif instr.desc.index == mir.ASM and instr.clobbers:
                self._show_clobbering(instr, instr.clobbers, shown.instrs)
            else:
                if instr.desc.tied:
                    self._copy_to_reserved(instr, shown.instrs)
                shown.instrs.append(self._show(instr))
        return shown

    def _copy_to_reserved(self, instr: MachineInstr, out: list[regalloc.Instr]) -> None:
        """The allocator does not follow a reserved register, so it cannot tie an input to one."""
        desc = instr.desc
        for number, position in enumerate(desc.tied):
            result, source = instr.register(position), len(desc.operands) + number
            if (
                result.units
                and result is not instr.ops[source]
                and units_of(result) & self.reserved
            ):
                out.append(
                    self._show(mir.pseudo(mir.COPY, [result, instr.ops[source]], instr.line))
                )
                instr.ops[source] = result

    def _show_clobbering(
        self, instr: MachineInstr, clobbers: list[int], out: list[regalloc.Instr]
    ) -> None:
        """Inline assembly may write what it clobbers at any time, so no operand can be there.
        It is shown as reading and writing those registers."""
        read = {unit for register in instr.extra_uses for unit in register.units}
        written = {unit for register in instr.extra_defs for unit in register.units}
        held = [unit for unit in clobbers if unit not in read and unit not in written]
        for unit in held:
            out.append(self._show(mir.pseudo(mir.UNDEF, [self.physical[unit]])))
        shown = self._show(instr)
        for unit in held:
            assert shown.ties is not None
            shown.ties.append((len(shown.defs), len(shown.uses)))
            shown.defs.append(unit)
            shown.uses.append(unit)
        out.append(shown)

    def _show(self, instr: MachineInstr) -> regalloc.Instr:
        desc, origin = instr.desc, len(self.groups)
        self.groups.append([instr])
        defs = self._indices(instr.defs())
        uses = self._indices(instr.extra_uses if instr.flags & mir.RETURN else instr.uses())
        whole = self.uniform is None or not any(self._is_hidden(value) for value in instr.ops)
        copies = whole and (desc.index == mir.COPY or desc.index == mir.PART)
        if self.isolated and instr in self.isolated:
            copies = False
        shown = regalloc.Instr(regalloc.COPY if copies else regalloc.PLAIN, defs, uses, origin)
        shown.clobbers, shown.terminator = instr.clobbers, instr.is_terminator()
        shown.early = instr.flags & mir.EARLY != 0 or bool(desc.distinct)
        if desc.index == mir.PART:
            shown.part = instr.immediate(2).value if whole else -1
        elif desc.index == mir.GATHER:
            shown.gathers = whole
        elif desc.index == mir.ASM:
            shown.ties = _asm_ties(instr)
        elif desc.tied:
            self._tie(instr, shown)
        elif len(defs) == 1 and not instr.flags and self._is_constant(instr):
            shown.remat_cost = self._remat_cost(instr)
        return shown

    def _is_constant(self, instr: MachineInstr) -> bool:
        if not instr.is_pure() or instr.defs()[0].virtual_class is None:
            return False
        for register in instr.uses():
            if register.constant is None:
                return False
        return True

    def _remat_cost(self, instr: MachineInstr) -> int:
        registers = instr.defs()[0].virtual_class
        if instr.desc.index != mir.CONST or registers is None:
            return 1
        return max(self.context.instr_info.constants.cost(registers, instr.immediate(1)) // UNIT, 1)

    def _tie(self, instr: MachineInstr, shown: regalloc.Instr) -> None:
        desc = instr.desc
        positions = _register_inputs(instr)
        pair = self.target_info.commutable.get(desc.name)
        if pair is not None and positions == [pair[1], pair[0]]:
            shown.commutes = instr.register(pair[1]).virtual_class is not None
        shown.ties = [
            (desc.defs.index(desc.tied[number]), positions.index(len(desc.operands) + number))
            for number in range(len(desc.tied))
        ]

    def _show_group(self, group: list[MachineInstr], out: list[regalloc.Instr]) -> None:
        if group[-1].is_terminator():
            self._pin_results(group[0], out)
        whole = regalloc.Instr(regalloc.PLAIN, [], [], len(self.groups))
        whole.ties = []
        for instr in group:
            part = self._show(instr)
            self.groups.pop()
            whole.ties += [(d + len(whole.defs), u + len(whole.uses)) for d, u in part.ties or []]
            whole.early |= part.early or (instr is not group[-1] and bool(instr.desc.defs))
            whole.terminator = part.terminator
            whole.defs += part.defs[: len(instr.desc.defs)]
            whole.uses += part.uses[: len(_register_inputs(instr))]
        values = ~self.target_info.special
        for instr in group:  # after the operands, which are taken back in order
            whole.uses += [r.index for r in instr.desc.reads if units_of(r) & values]
            for register in [r for r in instr.desc.writes if r.index not in whole.defs]:
                if instr is not group[-1] and units_of(register) & values:  # no input may be there
                    if register.index not in whole.uses:
                        out.append(self._show(mir.pseudo(mir.UNDEF, [register])))
                        whole.uses.append(register.index)
                    whole.ties.append((len(whole.defs), whole.uses.index(register.index)))
                whole.defs.append(register.index)
        whole.origin = len(self.groups)
        self.groups.append(group)
        out.append(whole)

    def _pin_results(self, setter: MachineInstr, out: list[regalloc.Instr]) -> None:
        """A terminator defines no virtual register, so an unused result gets a physical one."""
        desc, spare = setter.desc, self.target_info.abi.results[0]
        sources = self.unpinned.setdefault(setter, setter.ops.copy())
        for position in desc.defs:
            setter.ops[position] = spare
        for number in range(len(desc.tied)):
            position = len(desc.operands) + number
            out.append(self._show(mir.pseudo(mir.COPY, [spare, sources[position]], setter.line)))
            setter.ops[position] = spare

    def _take_back(self, shown: regalloc.Instr, first_slot: int, out: list[MachineInstr]) -> None:
        physical, kind = self.physical, shown.kind
        if kind == regalloc.COPY:
            out.append(mir.pseudo(mir.COPY, [physical[shown.defs[0]], physical[shown.uses[0]]]))
        elif kind == regalloc.SPILL or kind == regalloc.RELOAD:
            spill = kind == regalloc.SPILL
            register = physical[shown.uses[0] if spill else shown.defs[0]]
            place = mir.slot_offset(first_slot + shown.slot)
            out.append(mir.pseudo(mir.SPILL if spill else mir.RELOAD, [register, place]))
            self.context.count("regalloc.spills" if spill else "regalloc.reloads")
        elif kind == regalloc.REMAT:
            remade = self.groups[shown.origin][0].copy()
            remade.ops[remade.desc.defs[0]] = physical[shown.defs[0]]
            out.append(remade)
        else:
            self._assign(shown, out)

    def _assign(self, shown: regalloc.Instr, out: list[MachineInstr]) -> None:
        physical, defs, uses = self.physical, 0, 0
        for instr in self.groups[shown.origin]:
            out.append(instr)
            if instr.flags & mir.RETURN:
                continue
            ops = instr.ops
            moved = self.moves.summary(instr.desc).moves
            chosen = moved >= 0 and ops[moved] is not ops[instr.desc.defs[0]] and not instr.flags
            for position in instr.desc.defs:
                if not self._is_hidden(ops[position]):
                    ops[position] = physical[shown.defs[defs]]
                defs += 1
            for position in instr.desc.inputs:
                if not isinstance(ops[position], Immediate):
                    if not self._is_hidden(ops[position]):
                        ops[position] = physical[shown.uses[uses]]
                    uses += 1
            if chosen and ops[moved] is ops[instr.desc.defs[0]]:
                out.pop()  # allocation made it a move of a register to itself
            elif instr.desc.index == mir.ASM:
                instr.extra_defs = self._assigned(instr.extra_defs, shown.defs)
                instr.extra_uses = self._assigned(instr.extra_uses, shown.uses)

    def _assigned(self, registers: list[Register], numbers: list[int]) -> list[Register]:
        return [
            register if self._is_hidden(register) else self.physical[numbers[position]]
            for position, register in enumerate(registers)
        ]


def _register_inputs(instr: MachineInstr) -> list[int]:
    return [p for p in instr.desc.inputs if isinstance(instr.ops[p], Register)]


def _asm_ties(instr: MachineInstr) -> list[tuple[int, int]]:
    """An input and an output that name one register are as good as tied."""
    assert instr.asm is not None
    results = [n for n, operand in enumerate(instr.asm.operands) if operand.result >= 0]
    ties: list[tuple[int, int]] = []
    for position, number in enumerate(results):
        register = instr.extra_defs[position]
        if instr.asm.operands[number].input >= 0:
            ties.append((position, mir.asm_use(instr, number)))
        if register.virtual_class is None:
            ties += [(position, at) for at, one in enumerate(instr.extra_uses) if one is register]
    return list(dict.fromkeys(ties))


def _prepare(function: MachineFunction, context: Context) -> None:
    cfg.drop_jumps(function, context.instr_info.is_jump)
    cfg.split_critical_edges(function)
    cfg.analyse(function)


def allocate_vectors(function: MachineFunction, context: Context) -> None:
    """Where lanes will diverge, allocate the registers that are not uniform, and only those."""
    if context.target_info.masks is not None and any(map(divergence, function.blocks)):
        if changes_lanes(function, context.target_info.abi.mask):
            raise error(function.where, f"'{function.name}' has DIVERGE, and also writes the mask")
        _prepare(function, context)
        for block in function.blocks:
            if not block.instrs and len(block.preds) == 1 and divergence(block.preds[0]):
                block.frequency = _MASKED_EDGE * block.preds[0].frequency
        _Allocator(function, context, False).run()
        function.stage = mir.VIRTUAL


def allocate(function: MachineFunction, context: Context) -> None:
    mask = context.target_info.abi.mask
    if mask is not None and any(map(divergence, function.blocks)):
        raise error(function.where, f"'{function.name}' needs 'vectors,masks' before 'regalloc'")
    _prepare(function, context)
    save_across_second_returns(function, context.instr_info)
    masked = changes_lanes(function, mask) and not has_varying_virtuals(function)
    _Allocator(function, context, True if masked else None).run()
