"""Check that machine IR is well formed, and that every instruction is legal for the target."""

from __future__ import annotations

from backend import mir
from backend.ir.graph import DominatorTree, rank_blocks
from backend.mir import MachineBlock, MachineFunction, MachineInstr
from isa.model import Immediate, Target, packets
from isa.model.legality import refusal, size_of
from isa.source import Diagnostic


class _Verifier:
    def __init__(self, function: MachineFunction, target: Target) -> None:
        self.function = function
        self.target = target
        self.found: list[Diagnostic] = []

    def report(self, instr: MachineInstr | None, message: str) -> None:
        where = self.function.where if instr is None else self.function.location(instr)
        self.found.append(Diagnostic(where, message))

    def edges(self, block: MachineBlock, known: set[int]) -> None:
        if len({id(succ) for succ in block.succs}) < len(block.succs):
            self.report(None, "a block has the same successor twice")
        for succ in block.succs:
            if id(succ) not in known or succ.preds.count(block) != 1:
                self.report(None, "a block's successor does not have it as a predecessor")
        if any(block not in pred.succs for pred in block.preds):
            self.report(None, "a block's predecessor does not have it as a successor")

    def exits(self, block: MachineBlock) -> None:
        """Each successor but the one that it runs on into is named by a branch, or in its table."""
        ways = [instr.destination() for instr in block.instrs if instr.is_terminator()]
        last = block.instrs[-1] if block.instrs else None
        if block.table is not None:
            if set(block.succs) != {*block.table.entries, *filter(None, ways)}:
                self.report(last, "a table and its block's successors do not agree")
        elif any(succ not in ways for succ in block.succs[:-1]) and None not in ways:
            self.report(last, "a block has a successor that no branch goes to")

    def instruction(self, instr: MachineInstr, block: MachineBlock, position: int) -> None:
        desc, function = instr.desc, self.function
        if instr.is_terminator() and position < block.body_end() and not instr.flags & mir.JOINED:
            self.report(instr, f"'{desc.name}' ends a block, but is not at its end")
        to = instr.destination()
        if to is not None and to not in block.succs:
            self.report(instr, f"'{desc.name}' goes to a block that is not a successor")
        if desc.index == mir.PHI:
            if position and block.instrs[position - 1].desc.index != mir.PHI:
                self.report(instr, "a PHI must come before all other instructions of its block")
            if len(instr.extra_uses) != len(block.preds):
                self.report(instr, "a PHI needs one value for each block that leads to its own")
        for value in instr.ops:
            if isinstance(value, Immediate) and value.slot >= len(function.slots):
                self.report(instr, f"there is no slot %stack.{value.slot}")
        if function.is_allocated():
            if desc.index == mir.PHI or any(r.virtual_class for r in instr.defs() + instr.uses()):
                what = "a PHI" if desc.index == mir.PHI else "a virtual register"
                self.report(instr, f"{what} is left at stage '{function.stage}'")
            if desc.index == mir.DIVERGE:
                self.report(instr, f"DIVERGE is left at stage '{function.stage}'")
        if desc.index < 0:
            if function.has_frame() and desc.index not in (mir.ASM, mir.WORD):
                self.report(instr, f"{desc.name} is left after the frame was built")
            return
        if any(isinstance(value, Immediate) and value.slot >= 0 for value in instr.ops):
            abi = self.target.abi
            if abi is None or abi.stack not in instr.ops or not (desc.loads or desc.stores):
                self.report(instr, "a slot is only for a load or a store from the stack pointer")
        reason = refusal(self.target, desc, instr.ops)
        if reason:
            self.report(instr, f"'{desc.name}' is illegal: {reason}")
        for number, place in enumerate(desc.tied):
            if (
                function.is_allocated()
                and instr.ops[place] is not instr.ops[len(desc.operands) + number]
            ):
                self.report(instr, f"'{desc.name}' must write the register that it reads")

    def packets(self, block: MachineBlock) -> None:
        target, groups = self.target, list[list[MachineInstr]]()
        for instr in block.instrs:
            if not instr.flags & mir.JOINED:
                groups.append([instr])
            elif groups and target.packets and min(instr.desc.index, groups[-1][0].desc.index) >= 0:
                groups[-1].append(instr)
            else:
                self.report(instr, f"there is no packet for '{instr.desc.name}' to join")
        for group in groups:
            if len(group) > 1 or group[0].desc.new:
                members = [(instr.desc, instr.ops) for instr in group]
                size = sum([size_of(desc, values) for desc, values in members])
                reason = packets.refusal(target, members, size)
                if reason:
                    self.report(group[0], reason)

    def dominance(self) -> None:
        blocks = self.function.blocks
        ranks, preds = rank_blocks(blocks, [block.succs for block in blocks])
        dominators = DominatorTree(preds)
        homes: dict[int, tuple[int, int]] = {}
        for block, place in ranks.items():
            for position, instr in enumerate(block.instrs):
                for register in instr.defs():
                    if register.virtual_class is not None:
                        if register.index in homes:
                            self.report(instr, f"{register.name or 'a register'} is defined twice")
                        homes[register.index] = (place, position)
        for block, place in ranks.items():
            for position, instr in enumerate(block.instrs):
                phi = instr.desc.index == mir.PHI
                for number, register in enumerate(instr.uses()):
                    at = ranks.get(block.preds[number], -1) if phi else place
                    home = homes.get(register.index)
                    if home is not None and at >= 0:
                        late = not phi and home[0] == at and home[1] >= position
                        if late or not dominators.dominates(home[0], at):
                            self.report(
                                instr,
                                f"{register.name or 'a register'} may be used before it is set",
                            )


def misplaced_blocks(function: MachineFunction) -> list[MachineBlock]:
    """Those that run off their end into another than the next."""
    found = []
    for block, following in zip(function.blocks, [*function.blocks[1:], None], strict=True):
        if block.succs and block.table is None and block.succs[-1] is not following:
            ways = [instr.destination() for instr in block.instrs if instr.is_terminator()]
            if block.succs[-1] not in ways and None not in ways:
                found.append(block)
    return found


def problems(function: MachineFunction, target: Target) -> list[Diagnostic]:
    verifier = _Verifier(function, target)
    known = {id(block) for block in function.blocks}
    for block in function.blocks:
        verifier.edges(block, known)
        if function.marked:
            verifier.exits(block)
        for position, instr in enumerate(block.instrs):
            verifier.instruction(instr, block, position)
        if function.is_allocated() and not verifier.found:
            verifier.packets(block)
    if function.has_frame() and function.slots:
        verifier.report(None, f"a slot is left at stage '{function.stage}'")
    if function.stage == mir.LAID_OUT:
        for block in misplaced_blocks(function):
            last = block.instrs[-1] if block.instrs else None
            verifier.report(last, "a block runs off its end, but not into the next one")
    if function.stage == mir.SSA and not verifier.found:
        verifier.dominance()
    return verifier.found
