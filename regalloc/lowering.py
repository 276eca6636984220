"""Rename registers to their webs, and make copies of the phis and ties that were not coalesced.

Leaves code with no phis, in which tied operands are one register. A cheap constant is computed
again wherever it would have been copied.
"""

from __future__ import annotations

from regalloc.coalesce import CHEAP_REMAT, Webs, can_commute
from regalloc.interface import COPY, Block, Instr
from regalloc.liveness import body_length
from regalloc.prepare import UNDEFINED, Code, new_copy, new_remat


class _Lowering:
    def __init__(self, code: Code, webs: Webs) -> None:
        self.code = code
        self.webs = webs
        self.web = [webs.find(reg) for reg in range(code.count())]
        # Renaming changes the instructions that define constants, but not their classes.
        self.constant_class = {
            constant.origin: code.class_of(constant.defs[0])
            for constant in webs.constant
            if constant is not None
        }

    def remat(self, dest: int, source: int) -> Instr | None:
        """The instruction that puts in the web `dest` what the register `source` has, if cheap."""
        constant = self.webs.constant[source]
        if constant is None or constant.remat_cost > CHEAP_REMAT:
            return None
        allowed = self.constant_class[constant.origin]
        if dest < self.code.physical:
            fits = allowed.has[dest]
        else:
            cls = self.code.class_of(dest)
            fits = cls is allowed or cls.members <= allowed.members
        return new_remat(dest, constant) if fits else None

    def transfer(self, dest: int, source: int) -> Instr:
        return self.remat(dest, source) or new_copy(dest, self.web[source])

    def rename(self, block: Block) -> None:
        web = self.web
        instrs: list[Instr] = []
        for instr in block.instrs:
            defs = instr.defs
            uses = instr.uses
            if instr.ties is not None:
                self.lower_ties(instr, instr.ties, instrs)
                continue
            if instr.kind == COPY and instr.part < 0 and not instr.gathers:
                if web[defs[0]] == web[uses[0]]:
                    continue
                if self.code.machine.is_move(instr, self.code.classes):
                    remat = self.remat(web[defs[0]], uses[0])
                    if remat is not None:
                        instrs.append(remat)
                        continue
            for index in range(len(defs)):
                defs[index] = web[defs[index]]
            for index in range(len(uses)):
                uses[index] = web[uses[index]]
            instrs.append(instr)
        block.instrs = instrs

    def lower_ties(self, instr: Instr, ties: list[tuple[int, int]], out: list[Instr]) -> None:
        web = self.web
        if can_commute(self.code, instr):
            dest = web[instr.defs[ties[0][0]]]
            tied = instr.uses[ties[0][1]]
            other = instr.uses[1 - ties[0][1]]
            is_constant = self.webs.constant[other] is not None
            if web[tied] != dest and (web[other] == dest or is_constant):
                instr.uses[0], instr.uses[1] = instr.uses[1], instr.uses[0]
                instr.commuted = True
        sources = instr.uses
        defs = instr.defs = [web[reg] for reg in instr.defs]
        uses = instr.uses = [web[reg] for reg in sources]
        after: list[Instr] = []
        for result, index in ties:
            dest = defs[result]
            if dest == uses[index]:
                continue
            if dest in uses:
                defs[result] = self.code.new_register(self.code.class_of(dest))
                after.append(new_copy(dest, defs[result]))
            out.append(self.transfer(defs[result], sources[index]))
            uses[index] = defs[result]
        out.append(instr)
        out.extend(after)

    def lower_phis(self, block: Block) -> None:
        for edge, pred in enumerate(block.preds):
            source_of: dict[int, int] = {}
            last: list[Instr] = []
            for phi in block.phis:
                dest = self.web[phi.dest]
                arg = phi.args[edge]
                if self.webs.use_count[phi.dest] == 0:
                    continue
                if arg < 0:
                    last.append(Instr(UNDEFINED, [dest], [], -1))
                elif self.web[arg] != dest:
                    remat = self.remat(dest, arg)
                    if remat is None:
                        source_of[dest] = self.web[arg]
                    else:
                        last.append(remat)
            if source_of or last:
                host = block if len(block.preds) == 1 else self.code.blocks[pred]
                at = 0 if len(block.preds) == 1 else body_length(host)
                host.instrs[at:at] = self.sequence(source_of) + last
        block.phis = []

    def sequence(self, source_of: dict[int, int]) -> list[Instr]:
        """Order a parallel copy, breaking each cycle with a new register."""
        copies: list[Instr] = []
        readers: dict[int, int] = {}
        for source in source_of.values():
            readers[source] = readers.get(source, 0) + 1
        for dest in list(source_of):
            while dest in source_of and readers.get(dest, 0) == 0:
                source = source_of.pop(dest)
                copies.append(new_copy(dest, source))
                readers[source] -= 1
                dest = source
        for first in list(source_of):
            if first in source_of:
                saved = self.code.new_register(self.code.class_of(first))
                copies.append(new_copy(saved, first))
                dest = first
                while dest in source_of:
                    source = source_of.pop(dest)
                    copies.append(new_copy(dest, saved if source == first else source))
                    dest = source
        return copies


def lower(code: Code, webs: Webs) -> None:
    lowering = _Lowering(code, webs)
    for block in code.blocks:
        lowering.rename(block)
    for block in code.blocks:
        if block.phis:
            lowering.lower_phis(block)
