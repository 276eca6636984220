"""The register scavenger: meet a goal after allocation, with whatever registers are free there.

If those are too few it borrows some, by pushing them before the goal's code and popping them after.
"""

from __future__ import annotations

from backend import mir
from backend.mir import MachineFunction, MachineInstr
from backend.mir.liveness import Liveness, mask_of, units_of
from backend.target.instr_info import InstrInfo
from backend.target.sequences import POP, PUSH, STORE, Goal
from isa.model import Register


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
        """The choices of registers to borrow, the smallest first."""
        target_info, instr = self.target_info, goal.instr
        kept = units_of(goal.register) | units_of(goal.base) | mask_of(target_info.abi.reserved)
        kept |= 0 if instr is None else mask_of(instr.uses() + instr.defs())
        kept |= target_info.scratch
        home = [r for r in target_info.word_class().registers if not units_of(r) & kept]
        others: list[Register] = []
        for registers in target_info.banks + target_info.constant_classes:
            if registers.bits == target_info.target.word:
                others += [r for r in registers.registers if not units_of(r) & kept][:1]
        choices = [[register] for register in dict.fromkeys(home[:1] + others)]
        for other in dict.fromkeys(others + home[1:2]):
            choices += [[first, other] for first in home[:1] if first is not other]
        return choices

    def _borrowing(self, goal: Goal, free: int) -> list[MachineInstr] | None:
        abi, instr, effects = self.target_info.abi, goal.instr, self.instr_info.effects
        if goal.kind == PUSH or goal.kind == POP or (instr is None and goal.register is abi.stack):
            return None
        if instr is not None and (instr.desc.jumps or instr.ops.count(abi.stack) > 1):
            return None
        # The pushes must keep the goal's inputs, and the pops its results.
        inputs = effects.mask(goal.base) | (
            effects.mask(goal.register) if goal.kind == STORE else 0
        )
        results = effects.mask(goal.register)
        if instr is not None:
            results = effects.widen(mask_of(instr.defs()))
        for victims in self.victims(goal):
            around = self._around(victims, free & ~inputs, free & ~results)
            if around is not None:
                size = sum(victim.bits // 8 for victim in victims)
                moved = goal.moved(abi.stack_growth(size)) if goal.base is abi.stack else goal
                instrs = self.sequences.find(moved, free | mask_of(victims))
                if instrs is not None:
                    return around[0] + instrs + around[1]
        return None

    def _around(
        self, victims: list[Register], before: int, after: int
    ) -> tuple[list[MachineInstr], list[MachineInstr]] | None:
        """The pushes and the pops. A register that is on the stack may help with the next."""
        pushes: list[MachineInstr] = []
        pops: list[MachineInstr] = []
        for number, victim in enumerate(victims):
            lent = mask_of(victims[:number])
            push = self.sequences.find(Goal(PUSH, victim, victim), before | lent)
            pop = self.sequences.find(Goal(POP, victim, victim), after | lent)
            if push is None or pop is None:
                return None
            pushes, pops = pushes + push, pop + pops
        return pushes, pops
