"""Literal pools: put each constant that is loaded from memory in a word within its load's reach.

A pool goes where control cannot run into it, as late as its first load allows. Where there is no
such place, the code jumps over it.
"""

from __future__ import annotations

from typing import Final

from backend import mir
from backend.codegen.relax.sizes import Sizes, growth
from backend.mir import MachineBlock, MachineFunction, MachineInstr, cfg
from backend.target.context import Context
from backend.target.target_info import Macro
from isa.model import Instruction
from isa.source import error

_SLACK: Final = 8  # this fraction of a load's reach is left for branches that have yet to grow
_MOST_ROUNDS: Final = 100


class Pools:
    def __init__(self, function: MachineFunction, context: Context) -> None:
        self.function = function
        self.context = context
        self.instr_info = context.instr_info
        self._words: dict[MachineInstr, MachineBlock] = {}  # by the load that was placed
        self._rounds = 0

    def place(self, sizes: Sizes) -> bool:
        """Whether there was a load with no word in its reach."""
        literal = self.context.target_info.literal
        if literal is None:
            return False
        macro = self.context.target_info.macros[literal.steps[0].desc.name]
        cfg.number(self.function)
        self._release_far_loads(sizes, macro.desc)
        if not any(i.desc is macro.desc for block in self.function.blocks for i in block.instrs):
            return False
        self._rounds += 1
        if self._rounds > _MOST_ROUNDS:
            name, load = self.function.name, macro.steps[0].desc.name
            raise error(
                self.function.where, f"'{load}' reaches too few bytes for the constants of '{name}'"
            )
        step = macro.steps[0]
        kind = step.desc.operands[step.slots.index(1)].kinds[0]
        reach = kind.bias + kind.high - kind.high // _SLACK - sizes.padding()
        position = 0
        while position < len(self.function.blocks):
            position = self._next_pool(position, macro, reach, sizes)
        return True

    def _release_far_loads(self, sizes: Sizes, literal: Instruction) -> None:
        """Make a macro again of each load that growth has parted from its word."""
        blocks = self.function.blocks
        starts = sizes.starts(blocks)
        for block in blocks if self._words else []:
            address = starts[block.index]
            for instr in block.instrs:
                word = self._words.get(instr)
                if word is not None and growth(instr, starts[word.index] - address) < 0:
                    del self._words[instr]
                    instr.ops = [instr.ops[instr.desc.defs[0]], word.instrs[0].ops[0]]
                    instr.desc = literal
                address += sizes.of(instr)

    def _next_pool(self, first: int, macro: Macro, reach: int, sizes: Sizes) -> int:
        """Place one pool for the loads from a block on. Gives the block to go on from."""
        blocks, loads = self.function.blocks, list[MachineInstr]()
        jump = self.instr_info.longest_jump()
        distance, word = 0, self.context.target.cells(self.context.target.word)
        barrier, served = -1, 0  # the last block that nothing runs on from, and the loads before it
        for number in range(first, len(blocks)):
            block = blocks[number]
            end = block.body_end()
            for position in range(min(end + 1, len(block.instrs))):
                group = block.instrs[position : position + 1 if position < end else None]
                size = sum(sizes.of(instr) for instr in group)
                if loads and distance + size + jump + word * len(loads) > reach:
                    if barrier < 0 and not block.is_data():
                        barrier, served = number, len(loads)
                        self._split(number, position, sizes)
                    if barrier >= 0:
                        return self._insert(barrier + 1, loads[:served], macro)
                loads += [instr for instr in group if instr.desc is macro.desc]
                distance += size if loads else 0
            following = blocks[number + 1] if number + 1 < len(blocks) else None
            if loads and (following not in block.succs or block.table is not None):
                barrier, served = number, len(loads)
        return self._insert(len(blocks), loads, macro)

    def _split(self, number: int, position: int, sizes: Sizes) -> None:
        """End a block early, with a jump to the rest of it."""
        block = self.function.blocks[number]
        rest = cfg.split_block(block, position)
        block.instrs.append(self.instr_info.jump(rest))
        self.function.blocks.insert(number + 1, rest)
        sizes.forget(block)

    def _insert(self, at: int, loads: list[MachineInstr], macro: Macro) -> int:
        pool: list[MachineBlock] = []
        for load in loads:
            value = load.ops[1]
            word = next((one for one in pool if mir.same_value(one.instrs[0].ops[0], value)), None)
            if word is None:
                word = MachineBlock()
                word.instrs = [mir.pseudo(mir.WORD, [value])]
                pool.append(word)
                self.context.count("relax.literals")
            real = macro.steps[0].build([load.ops[0], word.label], load.line)
            load.desc, load.ops, self._words[load] = real.desc, real.ops, word
        self.function.blocks[at:at] = pool
        return at + len(pool)
