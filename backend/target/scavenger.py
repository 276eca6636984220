"""The register scavenger: meet a goal after allocation, with whatever registers are free there.

If those are too few it borrows some, and keeps their values in free registers or on the stack.
"""

from __future__ import annotations

from itertools import permutations
from typing import Final

from backend import mir
from backend.mir import MachineFunction, MachineInstr
from backend.mir.liveness import Liveness, mask_of, units_of
from backend.target.instr_info import InstrInfo
from backend.target.sequences import POP, PUSH, STORE, SUM, Goal
from isa.model import Register

_MOST_BORROWED: Final = 2


class FlagLiveness(Liveness):
    """Liveness that follows special registers bit by bit, and through instructions that only may
    change them. Its masks are those of `EffectTable`."""

    def __init__(self, function: MachineFunction, instr_info: InstrInfo) -> None:
        self._effects = instr_info.effects
        abi = instr_info.target_info.abi
        super().__init__(function, abi, mask_of(abi.reserved) & ~instr_info.effects.special)

    def read(self, instr: MachineInstr) -> int:
        effects = self._effects.of(instr.desc)
        named = effects.tests | (0 if instr.flags & (mir.CALL | mir.RETURN) else effects.flows)
        plain = super().read(instr) & ~effects.named | mask_of(instr.extra_uses)
        return self._effects.widen(plain) | named

    def written(self, instr: MachineInstr) -> int:
        effects = self._effects.of(instr.desc)
        hidden = 0 if instr.flags & mir.CALL else effects.named
        return self._effects.widen(super().written(instr) & ~hidden) | effects.kills


class _Loan:
    """The code that saves some registers, and restores them."""

    def __init__(self) -> None:
        self.saves: list[MachineInstr] = []
        self.restores: list[MachineInstr] = []
        self.holders = 0  # the registers that they are kept in
        self.growth = 0  # what is added to the stack pointer meanwhile

    def add(self, save: list[MachineInstr] | None, restore: list[MachineInstr] | None) -> bool:
        if save is None or restore is None:
            return False
        self.saves, self.restores = self.saves + save, restore + self.restores
        return True


class Scavenger:
    def __init__(self, function: MachineFunction, instr_info: InstrInfo) -> None:
        self.function = function
        self.instr_info = instr_info
        self.target_info = instr_info.target_info
        self.sequences = instr_info.sequences
        self._liveness: FlagLiveness | None = None

    def liveness(self) -> FlagLiveness:
        """Worked out when first asked for, which must be before any edge is changed."""
        if self._liveness is None:
            self._liveness = FlagLiveness(self.function, self.instr_info)
        return self._liveness

    def free(self, live: int, saved: list[Register]) -> int:
        """What is dead, and is the function's to change: all but the preserved registers and the
        link register, unless those are `saved`."""
        instr_info = self.instr_info
        return (instr_info.volatile | instr_info.effects.widen(mask_of(saved))) & ~live

    def meet(self, goal: Goal, free: int, origin: MachineInstr | None = None) -> list[MachineInstr]:
        instrs = self.sequences.find(goal, free)
        if instrs is None:
            instrs = self._borrowing(goal, free)
        if instrs is None:
            function = self.function
            where = function.where if origin is None else function.location(origin)
            raise self.instr_info.unmet(goal, free, where)
        return instrs

    def victims(self, goal: Goal) -> list[list[Register]]:
        """The choices of registers to borrow, the smallest first: one of each class, and each that
        an instruction names, such as an accumulator."""
        target_info, instr, word = self.target_info, goal.instr, self.target_info.target.word
        kept = units_of(goal.register) | units_of(goal.base) | mask_of(target_info.abi.reserved)
        kept |= target_info.scratch | (0 if instr is None else mask_of(instr.uses() + instr.defs()))
        home = [r for r in target_info.word_class().registers if not units_of(r) & kept]
        others = [r for r in target_info.named if r.bits == word and not units_of(r) & kept]
        for registers in target_info.banks + target_info.constant_classes:
            if registers.bits == word:
                others += [r for r in registers.registers if not units_of(r) & kept][:1]
        choices = list(dict.fromkeys(home[:1] + others + home[1:2]))
        sizes = range(1, _MOST_BORROWED + 1)
        return [list(chosen) for size in sizes for chosen in permutations(choices, size)]

    def _borrowing(self, goal: Goal, free: int) -> list[MachineInstr] | None:
        """What saves a register must keep the goal's inputs, and what restores it the results."""
        instr, widen = goal.instr, self.instr_info.effects.widen
        if instr is not None and instr.desc.jumps:
            return None
        inputs = [goal.base, goal.register] if goal.kind == STORE else [goal.base]
        before = free & ~widen(mask_of(inputs))
        after = free & ~widen(mask_of([goal.register] if instr is None else instr.defs()))
        for victims in self.victims(goal):
            if mask_of(victims) & free:
                continue
            loans = [self._by_copies(victims, before & after)]
            loans += [self._by_pushes(victims, before, after)] if self._may_push(goal) else []
            for loan in filter(None, loans):
                moved = goal.moved(loan.growth) if goal.base is self.target_info.abi.stack else goal
                instrs = self.sequences.find(moved, free & ~loan.holders | widen(mask_of(victims)))
                if instrs is not None:
                    return loan.saves + instrs + loan.restores
        return None

    def _may_push(self, goal: Goal) -> bool:
        """Not if the goal moves the stack pointer, or wants its value as data."""
        stack = self.target_info.abi.stack
        if goal.instr is not None:
            return goal.instr.ops.count(stack) == 1
        return goal.register is not stack and goal.kind != PUSH and goal.kind != POP

    def _by_copies(self, victims: list[Register], free: int) -> _Loan | None:
        """Keep each in a free register of another class."""
        loan, home = _Loan(), self.target_info.word_class().registers
        for victim in victims:
            spare = [r for r in home if units_of(r) & free & ~loan.holders]
            if not spare or not loan.add(
                self.sequences.find(Goal(SUM, spare[0], victim), free & self.instr_info.flags),
                self.sequences.find(Goal(SUM, victim, spare[0]), free & self.instr_info.flags),
            ):
                return None
            loan.holders |= units_of(spare[0])
        return loan

    def _by_pushes(self, victims: list[Register], before: int, after: int) -> _Loan | None:
        """A register that is on the stack may help with the next."""
        loan = _Loan()
        for number, victim in enumerate(victims):
            lent = self.instr_info.effects.widen(mask_of(victims[:number]))
            own = self.instr_info.effects.mask(victim)
            if not loan.add(
                self.sequences.find(Goal(PUSH, victim, victim), before | lent | own),
                self.sequences.find(Goal(POP, victim, victim), after | lent),
            ):
                return None
            loan.growth += self.target_info.abi.stack_growth(
                self.target_info.target.cells(victim.bits)
            )
        return loan
