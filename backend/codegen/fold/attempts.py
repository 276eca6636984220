"""Judge whether an instruction may become another, and record each verdict."""

from __future__ import annotations

import sys
from typing import Final

from backend.codegen.fold.sites import Site, Sites
from backend.ir.graph import LoopForest, rank_blocks
from backend.mir import MachineBlock, MachineFunction, MachineInstr
from backend.target.context import Context
from backend.target.equivalents import Equivalent, equivalents
from backend.target.lemmas import holds
from backend.target.moves import Moves
from isa.asm.printer import Printer
from isa.model import Immediate, Instruction, Register, Value
from isa.model.legality import is_legal, refusal, size_of

_TIED: Final = "its result must overwrite that operand, which is no register of the result's class"
_HOISTED: Final = "that would add bytes to a loop that the move is outside"


class Attempts:
    def __init__(self, function: MachineFunction, context: Context) -> None:
        self.function = function
        self.context = context
        self.target = context.target
        self.moves = Moves(context.instr_info)
        self._printing = context.setting("fold.trace") == "true"
        self.tracing = self._printing or context.fired is not None
        self._depths: dict[MachineBlock, int] | None = None
        self._printer: Printer | None = None

    def equivalents(self, instr: MachineInstr) -> list[Equivalent]:
        for value in instr.ops:
            if isinstance(value, Immediate) and (value.slot >= 0 or value.operator is not None):
                return []  # whether it fits is known only for the instruction that it was made for
        return equivalents(self.context.target_info.summaries, self.moves.summary(instr.desc))

    def allows(
        self, source: Site, site: Site, desc: Instruction, ops: list[Value], size: int
    ) -> bool:
        """Whether an instruction of `size` bytes may become this one, to take in `source`."""
        reason = ""
        if is_legal(self.target, desc, ops):
            if not ties_hold(desc, ops):
                reason = _TIED
            elif site.block is source.block or size_of(desc, ops) <= size:
                return True
            elif self._depth(site.block) <= self._depth(source.block):
                return True
            else:
                reason = _HOISTED
        self.trace(site.instr, "refused", desc, ops, reason)
        return False

    def legal_form(self, source: Site, site: Site, wanted: MachineInstr) -> MachineInstr | None:
        """What an instruction is to become, or else another way to write that which is allowed."""
        size = size_of(site.instr.desc, site.instr.ops)
        if self.allows(source, site, wanted.desc, wanted.ops, size):
            return wanted
        for form in self.equivalents(wanted):
            ops = form.operands(wanted.ops)
            if ops is not None and self.allows(source, site, form.desc, ops, size):
                return MachineInstr(form.desc, ops)
        return None

    def all_or_none(self, sites: Sites, folds: list[tuple[Site, MachineInstr]], pays: bool) -> bool:
        """Make folds that are of use only if they leave some instruction dead."""
        for site, new in folds:
            if pays:
                self.trace(site.instr, "folded", new.desc, new.ops, "")
                sites.commit(site, site.instr.uses(), new.desc, new.ops)
            else:
                reason = "the instruction that it takes in would stay"
                self.trace(site.instr, "refused", new.desc, new.ops, reason)
        return pays

    def _depth(self, block: MachineBlock) -> int:
        """In loops. This pass may not reorder blocks, as `cfg.analyse` would."""
        if self._depths is None:
            blocks = self.function.blocks
            ranks, preds = rank_blocks(blocks, [one.succs for one in blocks])
            forest = LoopForest(preds)
            self._depths = {one: forest.depth[rank] for one, rank in ranks.items()}
        return self._depths.get(block, 0)

    def trace(
        self, instr: MachineInstr, event: str, desc: Instruction, ops: list[Value], reason: str
    ) -> None:
        if not self.tracing:
            return
        shown = [_named(value) for value in ops]
        if event == "refused" and not reason:
            reason = refusal(self.target, desc, shown)
        self._printer = self._printer or Printer(self.target, False)
        if desc.index < 0:
            text = f"{desc.name} {', '.join([r.name for r in shown if isinstance(r, Register)])}"
        else:
            text = self._printer.instruction(desc, shown)
        text += f": {reason}" if reason else ""
        if self.context.fired is not None:
            self.context.attempts.append(f"{event} {text}")
        if self._printing:
            sys.stderr.write(f"{self.function.where.file}:{instr.line}: fold: {event:10} {text}\n")


def ties_hold(desc: Instruction, ops: list[Value]) -> bool:
    for number, position in enumerate(desc.tied):
        result, old = ops[position], ops[len(desc.operands) + number]
        if old is not result:
            if not isinstance(result, Register) or not isinstance(old, Register):
                return False
            if old.virtual_class is None or not holds(desc.operands[position].classes[0], old):
                return False
            if old.bits != result.bits:
                return False
    return True


def name_of(register: Register) -> str:
    return register.name or f"%{register.index}"


def _named(value: Value) -> Value:
    """Legality tells registers apart by identity, so one without a name gets one for good."""
    if isinstance(value, Register):
        value.name = name_of(value)
    return value
