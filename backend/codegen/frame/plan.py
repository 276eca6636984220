"""Lay out the stack frame, add the prologue and epilogues, and expand the pseudo-instructions.

Requires physical registers. From the stack pointer up a frame holds outgoing arguments, spills and
small variables, large variables, saved registers, and a variadic function's register arguments.
The prologue is put as late as it can be, so that an early exit does without it.
"""

from __future__ import annotations

from typing import Final

from backend import ir, mir
from backend.codegen.frame.expand import Expander
from backend.ir import memory_order
from backend.mir import MachineBlock, MachineFunction, MachineInstr, cfg
from backend.mir.dependence import memory_order_of
from backend.mir.liveness import Liveness, mask_of
from backend.target.context import Context
from backend.target.register_file import frame_pointer
from backend.target.target_info import holds
from isa.model import Immediate, Instruction, Register
from isa.model.effects import specialise
from isa.model.legality import is_legal
from isa.source import error

_ALL: Final = -1  # as a mask of live registers


def _round_up(value: int, boundary: int) -> int:
    return (value + boundary - 1) // boundary * boundary


def _may_reach_frame(instr: MachineInstr) -> bool:
    return not instr.flags & mir.RETURN and memory_order_of(instr) != memory_order.NONE


class _Frame:
    def __init__(self, function: MachineFunction, context: Context) -> None:
        self.function = function
        self.context = context
        self.target_info = target_info = context.target_info
        self.instr_info = context.instr_info
        self.stack = target_info.abi.stack
        self.word = context.target.word // 8
        self.base = frame_pointer(target_info) if function.dynamic_stack else self.stack
        self.calls = False
        self.assembly = False  # which may make calls of its own
        self.used = [False] * len(function.slots)
        self.needy: list[MachineBlock] = []  # the blocks that need the frame
        self.saved: list[Register] = []
        self.pushes = False
        self.variadic = 0  # bytes, as are the next two
        self.top = 0  # what the first adjustment makes room for
        self.size = 0
        self.offsets = [0] * len(function.slots)
        self.emergency = -1

    def run(self) -> None:
        function = self.function
        self._survey()
        if not function.naked:
            self._lay_out()
        elif any(self.used) or function.dynamic_stack:
            raise error(function.where, f"'{function.name}' is naked, but needs a stack frame")
        if self.size >= 1 << (self.context.target.word - 1):
            raise error(function.where, f"the frame of '{function.name}' is too large to address")
        start = self._save_point()
        region = self._region(start)
        expander = Expander(function, self.context, self.offsets, self.base, self.emergency)
        for block in function.blocks:
            expander.expand(block, self.saved if region[block.index] else [])
        if self.size or function.dynamic_stack:
            self._enclose(start, region)
        function.framed, function.saved, function.slots = True, self.saved, []

    def _survey(self) -> None:
        abi, function = self.target_info.abi, self.function
        kept = [*abi.preserved, *([abi.link] if abi.link and abi.link not in abi.preserved else [])]
        watched = [False] * len(self.context.target.registers)
        for register in [*kept, self.stack]:
            for unit in register.units:
                watched[unit] = True
        written = set(self.base.units)
        exposing: list[MachineBlock] = []
        for block in function.blocks:
            needs = exposes = False
            for instr in block.instrs:
                if instr.flags & mir.RETURN:
                    continue
                if instr.flags & mir.CALL:
                    self.calls = needs = True
                for value in instr.ops:
                    if isinstance(value, Register):
                        needs = needs or watched[value.units[0]] or watched[value.units[-1]]
                    elif isinstance(value, Immediate) and value.slot >= 0:
                        self.used[value.slot] = needs = True
                exposes = exposes or instr.desc.index == mir.ADDRESS
                if instr.desc.index == mir.ASM:
                    self.assembly = True
                    self._check_base(instr)
                if instr.desc.index == mir.ASM or instr.desc.writes:
                    needs = needs or any(watched[r.units[0]] for r in instr.defs() + instr.uses())
                    written.update(instr.clobbers or [])
                    needs = needs or any(watched[unit] for unit in instr.clobbers or [])
                if needs:
                    for register in instr.defs():
                        # What is written to a reserved register, a global variable, is to last.
                        if register is abi.link or register not in abi.reserved:
                            written.update(register.units)
            if needs:
                self.needy.append(block)
            if exposes:
                exposing.append(block)
        if exposing:
            self._keep_frame_after(exposing)
        if function.naked:
            return
        self.saved = [register for register in kept if not written.isdisjoint(register.units)]
        if self.base is not self.stack and self.base not in self.saved:
            self.saved.append(self.base)
        self._choose_pushes()

    def _check_base(self, asm: MachineInstr) -> None:
        if self.base is not self.stack:
            named = mask_of(asm.defs() + asm.uses()) | sum(1 << n for n in asm.clobbers or [])
            if named & mask_of([self.base]):
                raise error(
                    self.function.location(asm),
                    f"inline assembly cannot use {self.base.name} here: '{self.function.name}' "
                    "allocates on the stack as it runs, and keeps its frame pointer there",
                )

    def _keep_frame_after(self, exposing: list[MachineBlock]) -> None:
        """Once a slot's address is in a register, any later access may reach the frame."""
        needy, pending = set(self.needy), exposing
        reached: set[MachineBlock] = set()
        while pending:
            for succ in pending.pop().succs:
                if succ not in reached:
                    reached.add(succ)
                    pending.append(succ)
                    if any([_may_reach_frame(instr) for instr in succ.instrs]):
                        needy.add(succ)
        self.needy = [block for block in self.function.blocks if block in needy]

    def _choose_pushes(self) -> None:
        target_info = self.target_info
        if target_info.push_list is not None and target_info.pop_list is not None:
            listed = target_info.push_list.operands[0].kinds[0].register_list
            self.pushes = all(holds(listed, register) for register in self.saved)
            if self.pushes and self.saved and not self._can_list(self.saved):
                longer = [*self.saved, *self._spare()[:1]]
                self.pushes = self._can_list(longer)
                self.saved = longer if self.pushes else self.saved
        elif (
            target_info.push is not None and target_info.pop is not None
        ) or self._lacks_offsets():
            self.pushes = all(holds(target_info.word_class(), register) for register in self.saved)
        pairs = target_info.data.get(16 * self.word)
        if pairs is not None and not self.pushes and target_info.abi.stack_align >= 2 * self.word:
            if self.instr_info.can_spill(pairs):
                both = [p for p in pairs.registers if all(part in self.saved for part in p.parts)]
                taken = [part for pair in both for part in pair.parts]
                self.saved = both + [register for register in self.saved if register not in taken]

    def _lacks_offsets(self) -> bool:
        """Whether registers are best saved by stepping the stack pointer for each."""
        register = self.target_info.abi.results[0]
        reaches = self.instr_info.access(True, register, self.stack, self.word) is not None
        return not reaches and self._adjust_alone(-self.word) is not None

    def _spare(self) -> list[Register]:
        return [
            register for register in self.target_info.abi.preserved if register not in self.saved
        ]

    def _can_list(self, registers: list[Register]) -> bool:
        for desc in (self.target_info.push_list, self.target_info.pop_list):
            assert desc is not None
            if not is_legal(self.context.target, desc, self._listed(desc, registers).ops):
                return False
        return True

    def _lay_out(self) -> None:
        slots, word, target_info = self.function.slots, self.word, self.target_info
        size = max([slot.size for slot in slots if slot.kind == ir.OUTGOING], default=0)
        if self.function.dynamic_stack:
            size = _round_up(size, target_info.abi.stack_align)
        outgoing, align = size, word
        local = [i for i, slot in enumerate(slots) if slot.kind == ir.LOCAL and self.used[i]]
        local.sort(key=lambda index: max(slots[index].size, 2 * word))
        total = size + sum(slot.size + slot.align + abs(slot.offset) for slot in slots)
        total += word * (len(self.saved) + 4) + target_info.abi.stack_align
        reach = min((high for _, high in target_info.costs.offsets.values()), default=0)
        if any(self.used) and total > reach:
            self.emergency = size = _round_up(size, word)
            size += word
        for index in local:
            slot = slots[index]
            self.offsets[index] = _round_up(size, slot.align)
            size, align = self.offsets[index] + slot.size, max(align, slot.align)
        incoming = [i for i, slot in enumerate(slots) if slot.kind == ir.INCOMING and self.used[i]]
        self.variadic = _round_up(max([0, *(-slots[index].offset for index in incoming)]), word)
        if self.saved and self.saved[0].parts:
            align, self.variadic = max(align, 2 * word), _round_up(self.variadic, 2 * word)
        self.top = self.variadic + sum(register.bits // 8 for register in self.saved)
        if (
            self.calls
            or self.assembly
            or self.function.dynamic_stack
            or target_info.push_list is None
        ):
            align = max(align, target_info.abi.stack_align)
        pushed = target_info.pushed_by_call
        if size or self.top or self.calls:
            self.size = _round_up(size + self.top + pushed, align) - pushed
        if (
            self.pushes
            and target_info.push_list is not None
            and not size
            and self.size - self.top == word
        ):
            spare = self._spare()
            if spare:  # pushing one more is free, and saves adjusting the stack pointer twice
                self.saved.append(spare[0])
                self.top += word
        if not self.pushes:
            stack, instr_info = self.stack, self.instr_info
            near = (
                self.size <= reach and instr_info.add_immediate(stack, stack, self.size) is not None
            )
            self.top = self.size if near else min(_round_up(self.top, align), self.size)
        for index, slot in enumerate(slots):
            if slot.kind == ir.INCOMING:
                self.offsets[index] = self.size + pushed + slot.offset
            elif slot.kind == ir.DYNAMIC:
                self.offsets[index] = outgoing

    def _save_point(self) -> MachineBlock:
        """The last block outside any cycle that comes before all that need the frame."""
        blocks = self.function.blocks
        if not self.needy or self.needy[0] is blocks[0] or not self.context.optimize:
            cfg.number(self.function)
            return blocks[0]
        forest = cfg.analyse(self.function)
        blocks, start = self.function.blocks, self.needy[0].index
        for block in self.needy:
            while not forest.dominators.dominates(start, block.index):
                start = forest.dominators.idom[start]
        in_cycle = [0] * (len(blocks) + 1)  # spanned by an edge that goes backwards
        for block in blocks:
            for succ in block.succs:
                if succ.index <= block.index and not forest.dominators.dominates(
                    succ.index, block.index
                ):
                    in_cycle[0] = 1
        while start and (forest.depth[start] or in_cycle[0]):
            start = forest.dominators.idom[start]
        return blocks[start if blocks[start].frequency < 0.95 else 0]

    def _region(self, start: MachineBlock) -> list[bool]:
        """The blocks that run with the frame in place."""
        blocks = self.function.blocks
        if start is blocks[0]:
            return [True] * len(blocks)
        outside, pending = [False] * len(blocks), [blocks[0]]
        outside[0] = True
        while pending:
            for succ in pending.pop().succs:
                if succ is not start and not outside[succ.index]:
                    outside[succ.index] = True
                    pending.append(succ)
        return [not out for out in outside]

    def _enclose(self, start: MachineBlock, region: list[bool]) -> None:
        function, steps = self.function, (self.top, self.size - self.top, self.variadic)
        large = any(self._adjust_alone(sign * step) is None for step in steps for sign in (1, -1))
        reach = self.top - self.variadic
        for register in [] if self.pushes else self.saved:
            reach -= register.bits // 8
            accesses = [
                self.instr_info.access(s, register, self.stack, reach) for s in (False, True)
            ]
            large = large or None in accesses
        liveness = Liveness(function, self.target_info.abi) if large else None
        exits: dict[int, MachineBlock] = {}
        for block in [block for block in function.blocks if region[block.index]]:
            if block.instrs and block.instrs[-1].flags & mir.RETURN:
                last = block.instrs.pop()
                block.instrs += self._epilogue(mask_of(last.extra_uses), last)
            for succ in [succ for succ in block.succs if not region[succ.index]]:
                if succ.index not in exits:
                    leaving = exits[succ.index] = MachineBlock()
                    live = _ALL if liveness is None else liveness.live_in[succ.index]
                    plain = len(succ.instrs) == 1 and succ.instrs[0].flags & mir.RETURN
                    leaving.instrs = self._epilogue(live, succ.instrs[0].copy() if plain else None)
                    if not plain:
                        leaving.succs = [succ]
                        succ.preds.append(leaving)
                    function.blocks.append(leaving)
                cfg.redirect(block, succ, exits[succ.index])
                succ.preds.remove(block)
                exits[succ.index].preds.append(block)
        start.instrs[:0] = self._prologue(
            _ALL if liveness is None else liveness.live_in[start.index]
        )

    def _adjust_alone(self, amount: int) -> list[MachineInstr] | None:
        return self.instr_info.add_immediate(self.stack, self.stack, amount)

    def _adjust(self, amount: int, live: int, saved: list[Register]) -> list[MachineInstr]:
        """Move the stack pointer. Registers not live, and those `saved`, are free for it."""
        instrs = self._adjust_alone(amount)
        if instrs is not None:
            return instrs
        half = _round_up(amount // 2, self.target_info.abi.stack_align)
        for part in (half, amount // 256 * 256 if amount > 0 else -(-amount // 256 * 256)):
            first, second = self._adjust_alone(part), self._adjust_alone(amount - part)
            if first is not None and second is not None:
                return first + second
        abi = self.target_info.abi
        for register in self.target_info.word_class().registers:
            spare = (
                register.index in self.target_info.abi.call_clobbers and register is not abi.link
            )
            if (
                spare
                and not live >> register.index & 1
                or (register in saved and register is not self.base)
            ):
                load = self.instr_info.constant(register, Immediate(amount))
                return load + self.instr_info.accumulate(self.stack, register)
        if abs(amount) <= abi.stack_align:
            raise self.target_info.lacks("no way to move the stack pointer")
        return self._adjust(half, live, saved) + self._adjust(amount - half, live, saved)

    def _transfer_saved(self, store: bool, live: int) -> list[MachineInstr]:
        offset, instrs = self.top - self.variadic, []
        for register in self.saved:
            offset -= register.bits // 8
            access = self.instr_info.access(store, register, self.stack, offset)
            if access is None:
                access = self._transfer_indirectly(store, register, offset, live)
            instrs += access
        return instrs

    def _transfer_indirectly(
        self, store: bool, register: Register, offset: int, live: int
    ) -> list[MachineInstr]:
        """Where the offset does not fit, through a register that holds nothing."""
        abi, instr_info = self.target_info.abi, self.instr_info
        for spare in self.target_info.word_class().registers[::-1]:
            free = spare.index in self.target_info.abi.call_clobbers and spare is not abi.link
            if free and not live >> spare.index & 1:
                address = instr_info.add_immediate(spare, self.stack, offset)
                access = instr_info.access(store, register, spare, 0)
                if address is not None and access is not None:
                    return address + access
        raise self.target_info.lacks(f"no way to save {register.name} on the stack")

    def _listed(self, desc: Instruction, registers: list[Register]) -> MachineInstr:
        listed = desc.operands[0].kinds[0].register_list
        assert listed is not None
        mask = sum(1 << listed.registers.index(register) for register in registers)
        return MachineInstr(specialise(self.context.target, desc, 0, mask), [Immediate(mask)])

    def _prologue(self, live: int) -> list[MachineInstr]:
        target_info = self.target_info
        if not self.pushes:
            instrs = self._adjust(-self.top, live, []) + self._transfer_saved(True, live)
        else:
            instrs = self._adjust(-self.variadic, live, [])
            if target_info.push_list is not None and self.saved:
                instrs.append(self._listed(target_info.push_list, self.saved))
            else:
                for register in self.saved:
                    instrs += self.instr_info.push_or_pop(True, register)
        instrs += self._adjust(self.top - self.size, live, self.saved)
        return instrs + self.instr_info.copy(self.base, self.stack)

    def _epilogue(self, live: int, last: MachineInstr | None) -> list[MachineInstr]:
        target_info, link = self.target_info, self.target_info.abi.link
        instrs = self.instr_info.copy(self.stack, self.base)
        instrs += self._adjust(self.size - self.top, live, self.saved)
        if not self.pushes:
            instrs += self._transfer_saved(False, live) + self._adjust(self.top, live, [])
            return instrs if last is None else [*instrs, last]
        if target_info.pop_list is not None and self.saved:
            listed = target_info.pop_list.operands[0].kinds[0].register_list
            counters = [r for r in (listed.registers if listed else []) if r.pc_offset is not None]
            returns = last is not None and not last.flags & mir.CALL and not self.variadic
            if last is not None and returns and counters and listed and link in self.saved:
                order = sorted(self.saved, key=listed.registers.index)
                if order[-1] is link and listed.registers.index(
                    counters[0]
                ) > listed.registers.index(link):
                    pop = self._listed(target_info.pop_list, [*order[:-1], counters[0]])
                    pop.flags, pop.extra_uses = mir.RETURN, last.extra_uses
                    return [*instrs, pop]
            instrs.append(self._listed(target_info.pop_list, self.saved))
        else:
            for register in self.saved[::-1]:
                instrs += self.instr_info.push_or_pop(False, register)
        instrs += self._adjust(self.variadic, live, [])
        return instrs if last is None else [*instrs, last]


def build_frame(function: MachineFunction, context: Context) -> None:
    if not function.framed:
        _Frame(function, context).run()
