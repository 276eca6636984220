"""Make the prologue and the epilogues, and put them on the borders of the framed blocks."""

from __future__ import annotations

from backend import mir
from backend.codegen.frame.saves import Saves, with_register_list
from backend.codegen.frame.slots import FrameLayout
from backend.mir import MachineBlock, MachineInstr, cfg
from backend.mir.liveness import units_of
from backend.target.scavenger import Scavenger
from backend.target.sequences import LOAD, POP, PUSH, STORE, SUM, Goal
from isa.model import Register


class PrologueInserter:
    def __init__(
        self, scavenger: Scavenger, base: Register, saves: Saves, layout: FrameLayout
    ) -> None:
        self.scavenger = scavenger
        self.function = scavenger.function
        self.target_info = scavenger.target_info
        self.abi = scavenger.target_info.abi
        self.base = base
        self.saves = saves
        self.layout = layout
        # Of the prologue or epilogue at hand.
        self._instrs: list[MachineInstr] = []
        self._next: MachineBlock | MachineInstr = self.function.blocks[0]
        self._lent: list[Register] = []  # saved registers, while their values are in the frame

    def insert(self, start: MachineBlock, framed: list[bool]) -> None:
        """All the code is made before any edge changes, since it may ask for liveness."""
        inside = [block for block in self.function.blocks if framed[block.index]]
        prologue = self._prologue(start)
        exits: dict[MachineBlock, MachineBlock] = {}
        for succ in [succ for block in inside for succ in block.succs if not framed[succ.index]]:
            if succ not in exits:
                exits[succ] = MachineBlock()
                plain = len(succ.instrs) == 1 and succ.instrs[0].flags & mir.RETURN
                exits[succ].instrs = self._epilogue(succ.instrs[0].copy() if plain else succ)
                exits[succ].succs = [] if plain else [succ]
        for block in inside:
            if block.instrs and block.instrs[-1].flags & mir.RETURN:
                block.instrs[-1:] = self._epilogue(block.instrs[-1])
        for block in inside:
            for succ in [succ for succ in block.succs if succ in exits]:
                cfg.redirect(block, succ, exits[succ])
                succ.preds.remove(block)
                exits[succ].preds.append(block)
        for succ, leaving in exits.items():
            succ.preds += [leaving] if leaving.succs else []
            self.function.blocks.append(leaving)
        start.instrs[:0] = prologue

    def _begin(self, following: MachineBlock | MachineInstr, lent: list[Register]) -> None:
        self._instrs, self._next, self._lent = [], following, lent

    def _meet(self, kind: int, register: Register, base: Register, offset: int = 0) -> None:
        scavenger, goal, following = self.scavenger, Goal(kind, register, base, offset), self._next
        instrs = scavenger.sequences.single(goal, 0)
        if instrs is None:
            liveness = scavenger.liveness()
            if isinstance(following, MachineBlock):
                live = liveness.live_in[following.index]
            else:
                live = liveness.before(following, 0)
            free = scavenger.free(live, []) | scavenger.free(0, self._lent) & ~scavenger.free(0, [])
            if kind == STORE or kind == PUSH:  # it has no further use
                free |= scavenger.instr_info.effects.mask(register)
            instrs = scavenger.meet(goal, free & ~units_of(base))
        self._instrs += instrs

    def _grow(self, size: int) -> None:
        self._meet(SUM, self.abi.stack, self.abi.stack, self.abi.stack_growth(size))

    def _move_base(self, size: int) -> None:
        """Grow the stack through the frame pointer, where only that can be added to."""
        self._meet(SUM, self.base, self.base, self.abi.stack_growth(size))
        stack = self.abi.stack
        if stack.parts and self.abi.stack_growth(size) < 0:
            # The high half goes first, so that an interrupt between the two finds free memory.
            for number in (1, 0):
                self._meet(SUM, stack.parts[number], self.base.parts[number])
        elif size or self.function.dynamic_stack:
            self._meet(SUM, stack, self.base)

    def _transfer_stored(self, store: bool, depth: int) -> None:
        """`depth` is how far the stack has grown. One that needs another's help is saved last and
        restored first, when the others are free."""
        places, abi = list[tuple[bool, int, Register]](), self.abi
        depth -= self.layout.variadic + self.saves.pushed_cells()
        for register in self.saves.stored:
            size = self.target_info.target.cells(register.bits)
            depth -= size
            helped = not self.saves.is_ordinary(register)
            places.append((helped == store, abi.stack_offset(depth, size), register))
        for _, offset, register in sorted(places, key=lambda place: place[0]):
            self._meet(STORE if store else LOAD, register, abi.stack, offset)
            self._lend(register, store)

    def _lend(self, register: Register, lent: bool) -> None:
        self._lent = [one for one in self._lent if one is not register] + [register] * lent

    def _prologue(self, start: MachineBlock) -> list[MachineInstr]:
        target_info, layout, pushed = self.target_info, self.layout, self.saves.pushed
        self._begin(start, [])
        if target_info.always_framed and self.base is not self.abi.stack:
            for register in pushed:
                self._meet(PUSH, register, register)
            self._meet(SUM, self.base, self.abi.stack)
            self._move_base(layout.size - layout.top)
            return self._instrs
        if not pushed:
            self._grow(layout.top)
            self._transfer_stored(True, layout.top)
            self._grow(layout.size - layout.top)
        else:
            self._grow(layout.variadic)
            if self.saves.listed and target_info.push_list is not None:
                self._instrs.append(with_register_list(target_info, target_info.push_list, pushed))
                self._lent = pushed.copy()
            for register in [] if self.saves.listed else pushed:
                self._meet(PUSH, register, register)
                self._lend(register, True)
            self._grow(layout.size - layout.top)
            self._transfer_stored(True, layout.size)
        self._meet(SUM, self.base, self.abi.stack)
        return self._instrs

    def _epilogue(self, following: MachineBlock | MachineInstr) -> list[MachineInstr]:
        """With the return or tail call, if that is what follows."""
        layout, pushed = self.layout, self.saves.pushed
        last = [following] if isinstance(following, MachineInstr) else []
        self._begin(following, self.saves.registers())
        if self.target_info.always_framed and self.base is not self.abi.stack:
            self._move_base(layout.top - layout.size)
            for register in pushed[::-1]:
                self._meet(POP, register, register)
            return self._instrs + last
        self._meet(SUM, self.abi.stack, self.base)
        if not pushed:
            self._grow(layout.top - layout.size)
            self._transfer_stored(False, layout.top)
            self._grow(-layout.top)
            return self._instrs + last
        self._transfer_stored(False, layout.size)
        self._grow(layout.top - layout.size)
        pop_list = self.target_info.pop_list
        if self.saves.listed and pop_list is not None:
            returning = self._returning_pop(last[0]) if last else None
            if returning is not None:
                return [*self._instrs, returning]
            self._instrs.append(with_register_list(self.target_info, pop_list, pushed))
            self._lent = []
        for register in [] if self.saves.listed else pushed[::-1]:
            self._lend(register, False)
            self._meet(POP, register, register)
        self._grow(-layout.variadic)
        return self._instrs + last

    def _returning_pop(self, last: MachineInstr) -> MachineInstr | None:
        """The pop of a list with the program counter in the link register's place."""
        pop_list, link, pushed = self.target_info.pop_list, self.abi.link, self.saves.pushed
        listed = None if pop_list is None else pop_list.operands[0].kinds[0].register_list
        if pop_list is None or listed is None or last.flags & mir.CALL or self.layout.variadic:
            return None
        order = sorted(pushed, key=listed.registers.index)
        later = listed.registers[listed.registers.index(order[-1]) :]
        counters = [register for register in later if register.pc_offset is not None]
        if order[-1] is not link or not counters or not self.target_info.plain_return_address():
            return None
        pop = with_register_list(self.target_info, pop_list, [*order[:-1], counters[0]])
        pop.flags, pop.extra_uses = mir.RETURN, last.extra_uses
        return pop
