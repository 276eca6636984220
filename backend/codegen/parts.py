"""Keep a word that is also a part of a tuple in the tuple, for as long as that lives.

Requires machine SSA, and leaves it. To the allocator the two are different values, so a word that
outlived its tuple would be copied out at the start. Here it is read from the tuple, and taken out
only after the tuple's last use, where it can stay in place. And a tuple that is gathered only to be
copied to another bank is gathered there.
"""

from __future__ import annotations

from backend import mir
from backend.mir import MachineBlock, MachineFunction, MachineInstr
from backend.target.context import Context
from backend.target.moves import Moves
from isa.model import Immediate, Register


class _Use:
    def __init__(self, instr: MachineInstr, block: MachineBlock, position: int) -> None:
        self.instr = instr
        self.block = block
        self.position = position


class _Splitter:
    def __init__(self, function: MachineFunction, context: Context) -> None:
        self.function = function
        self.moves = Moves(context.instr_info)
        self.uses: dict[Register, list[_Use]] = {}
        self.definitions: dict[Register, _Use] = {}
        self.added: dict[MachineInstr, list[MachineInstr]] = {}  # by the one that they follow
        self.dropped: set[MachineInstr] = set()
        self.target_info = context.target_info
        for block in function.blocks:
            for position, instr in enumerate(block.instrs):
                use = _Use(instr, block, position)
                for register in instr.uses():
                    self.uses.setdefault(register, []).append(use)
                for register in instr.defs():
                    if register.virtual_class is not None:
                        self.definitions[register] = use

    def run(self) -> None:
        for whole, start in list(self.definitions.items()):
            assert whole.virtual_class is not None
            if whole.virtual_class.registers[0].parts and not self._gather_there(whole, start):
                self._split(whole, start)
        for block in self.function.blocks if self.added else []:
            instrs: list[MachineInstr] = []
            for instr in block.instrs:
                instrs += [] if instr in self.dropped else [instr]
                instrs += self.added.get(instr, [])
            block.instrs = instrs

    def _gather_there(self, whole: Register, start: _Use) -> bool:
        gather, uses, data = start.instr, self.uses.get(whole, []), self.target_info.data
        if gather.desc.index != mir.GATHER or len(uses) != 1 or uses[0].block is not start.block:
            return False
        copy, words = uses[0].instr, gather.uses()
        if copy.desc.index != mir.COPY or copy.flags or gather.flags or words[0].bits not in data:
            return False
        to, own = copy.register(0), whole.virtual_class
        if own is None or not own.uniform or to.virtual_class is not data.get(to.bits):
            return False
        if any(word.virtual_class is None for word in words):
            return False
        news = [self.function.virtual(data[word.bits]) for word in words]
        # The words are read where they were, so their recorded places stay true.
        copies = [mir.pseudo(mir.COPY, [news[n], words[n]], gather.line) for n in range(len(words))]
        for word, instr in zip(words, copies, strict=True):
            others = [use for use in self.uses[word] if use is not start]
            self.uses[word] = [*others, _Use(instr, start.block, start.position)]
        self.added.setdefault(gather, []).extend(copies)
        self.dropped.add(gather)
        copy.desc, copy.ops = gather.desc, [to, *news]
        return True

    def _split(self, whole: Register, start: _Use) -> None:
        uses = self.uses.get(whole, [])
        entire = [use for use in uses if use.instr.desc.index != mir.PART]
        if not entire or any(use.block is not start.block for use in entire):
            return
        last = entire[-1]
        if last.instr.is_terminator() or last.instr.flags & mir.CALL or last.instr.desc.tied:
            return
        if any(use.instr.desc.index == mir.PHI for use in (start, *entire)):
            return
        parts = list(enumerate(start.instr.uses())) if start.instr.desc.index == mir.GATHER else []
        for number, word in parts:
            if self._is_local(word, whole, start):
                self._take_over(self._take_over(word, whole, number, start), whole, number, last)
        for use in uses:
            instr = use.instr
            if instr.desc.index == mir.PART and use.position < last.position and not instr.flags:
                if self._is_local(instr.register(0), whole, start):
                    self._take_over(instr.register(0), whole, instr.immediate(2).value, last)

    def _is_local(self, word: Register, whole: Register, start: _Use) -> bool:
        """Whether a word is made in the tuple's block and bank, and is no constant."""
        made, own, other = self.definitions.get(word), word.virtual_class, whole.virtual_class
        if made is None or own is None or other is None or made.block is not start.block:
            return False
        if made.instr.desc.index == mir.UNDEF or isinstance(
            self.moves.source(made.instr), Immediate
        ):
            return False
        return other.registers[0].parts[0].index in own.codes

    def _take_over(self, word: Register, whole: Register, number: int, after: _Use) -> Register:
        """Give the uses of a word that come after an instruction a PART of their own."""
        uses = self.uses.get(word, [])
        later = [
            use
            for use in uses
            if use.block is not after.block
            or use.position > after.position
            or use.instr.desc.index == mir.PHI
        ]
        if not later or word.virtual_class is None:
            return word
        new = self.function.virtual(word.virtual_class)
        part = mir.pseudo(mir.PART, [new, whole, Immediate(number)], after.instr.line)
        self.added.setdefault(after.instr, []).append(part)
        for use in later:
            instr = use.instr
            instr.ops = [new if one is word else one for one in instr.ops]
            if instr.extra_uses:
                instr.extra_uses = [new if one is word else one for one in instr.extra_uses]
        moved = set(later)
        self.uses[word], self.uses[new] = [use for use in uses if use not in moved], later
        self.definitions[new] = _Use(part, after.block, after.position)
        return new


def read_parts_from_tuples(function: MachineFunction, context: Context) -> None:
    # Where a copy changes the flags, none may come between a comparison and its reader.
    if len(context.costs.widths) > 1 and (context.costs.chains or not context.target_info.fragile):
        _Splitter(function, context).run()
