"""Prove an allocation right, trusting nothing that the allocator computed.

The original function and the allocated one are run side by side on symbols. A *name* is one
lane of a register of the original; a *cell* is one lane of a place in the allocated code. The
state says which cells hold which name, and is intersected at joins until nothing changes. Moves
in the allocated code carry names from cell to cell; copies and phis of the original give a
second name to whatever holds the first. Every other instruction must come back in order and find
its operands' names in its registers. A name absent from the state is undefined, so any cell
will do for it.
"""

from __future__ import annotations

from typing import Final

from regalloc.interface import (
    COPY,
    PLAIN,
    RELOAD,
    REMAT,
    SPILL,
    Allocation,
    Block,
    Function,
    Instr,
    Phi,
    RegisterFile,
)

Key = tuple[int, int, int]  # a name or a cell: (sort, number, lane)
Facts = dict[Key, set[Key]]

_PHYSICAL: Final = 0
_VIRTUAL: Final = 1
_SLOT: Final = 2
_CONSTANT: Final = 3  # what a rematerialisable instruction computes: a name, and its own cell


class CheckError(Exception):
    """The allocated code does not compute what the original does."""


def copy_function(function: Function) -> Function:
    """A copy that allocating the original leaves untouched."""
    blocks = []
    for block in function.blocks:
        twin = Block(block.frequency, block.loop_depth)
        twin.preds = list(block.preds)
        twin.succs = list(block.succs)
        twin.phis = [Phi(phi.dest, list(phi.args)) for phi in block.phis]
        twin.instrs = [_copy_instr(instr) for instr in block.instrs]
        blocks.append(twin)
    return Function(blocks, list(function.classes))


def _copy_instr(instr: Instr) -> Instr:
    twin = Instr(instr.kind, list(instr.defs), list(instr.uses), instr.origin)
    twin.ties = None if instr.ties is None else list(instr.ties)
    twin.early = instr.early
    twin.clobbers = instr.clobbers
    twin.remat_cost = instr.remat_cost
    twin.terminator = instr.terminator
    twin.commutes = instr.commutes
    twin.gathers = instr.gathers
    twin.part = instr.part
    return twin


def check(file: RegisterFile, function: Function, allocation: Allocation) -> None:
    """Raise `CheckError` unless `allocation` is a faithful rendering of `function`."""
    _Checker(file, function, allocation).run()


class _State:
    """The relation between names and cells, indexed both ways."""

    def __init__(self, facts: Facts) -> None:
        self.cells: Facts = {}
        self.names: Facts = {}
        for name, cells in facts.items():
            self.bind(name, cells)

    def forget(self, name: Key) -> None:
        for cell in self.cells.pop(name, ()):
            self.names[cell].discard(name)

    def bind(self, name: Key, cells: set[Key] | None) -> None:
        self.forget(name)
        if cells is not None:
            self.cells[name] = set(cells)
            for cell in cells:
                self.names.setdefault(cell, set()).add(name)

    def fill(self, cell: Key, names: set[Key]) -> None:
        for name in self.names.get(cell, ()):
            self.cells[name].discard(cell)
        self.names[cell] = names
        for name in names:
            self.cells[name].add(cell)

    def places(self, name: Key) -> set[Key] | None:
        cells = self.cells.get(name)
        return None if cells is None else set(cells)


class _Checker:
    def __init__(self, file: RegisterFile, function: Function, allocation: Allocation) -> None:
        self.file = file
        self.function = function
        self.allocation = allocation
        self.physical = len(file.units)
        self.members = [set(cls.order) for cls in file.classes]
        self.tracked = {unit for regs in self.members for reg in regs for unit in file.units[reg]}
        self.leaves_on: dict[int, list[Key]] = {}
        for reg, units in enumerate(file.units):
            if not file.parts[reg]:
                for unit in units:
                    self.leaves_on.setdefault(unit, []).append((_PHYSICAL, reg, 0))
        self.constants = {
            instr.origin: instr
            for block in function.blocks
            for instr in block.instrs
            if self.is_constant(instr)
        }
        self.block = 0

    def error(self, instr: Instr, cause: str) -> CheckError:
        return CheckError(f"block {self.block}, instruction {instr.origin}: {cause}")

    def example(self, reg: int) -> int:
        """A physical register of the same shape."""
        if reg < self.physical:
            return reg
        return self.file.classes[self.function.classes[reg - self.physical]].order[0]

    def lanes(self, reg: int, part: int = -1) -> list[Key]:
        parts = self.file.parts[self.example(reg)]
        if reg < self.physical:
            if part >= 0:
                return self.lanes(parts[part])
            return [lane for half in parts for lane in self.lanes(half)] or [(_PHYSICAL, reg, 0)]
        lanes = [(_VIRTUAL, reg, i) for i in range(len(self.lanes(self.example(reg))))]
        if part < 0:
            return lanes
        first = sum(len(self.lanes(half)) for half in parts[:part])
        return lanes[first : first + len(self.lanes(parts[part]))]

    def is_tracked(self, reg: int) -> bool:
        return reg >= self.physical or self.tracked.issuperset(self.file.units[reg])

    def is_constant(self, instr: Instr) -> bool:
        return (
            instr.remat_cost > 0
            and instr.defs[0] >= self.physical
            and not instr.clobbers
            and not instr.ties
            and not any(self.is_tracked(reg) for reg in instr.uses)
        )

    def is_move(self, instr: Instr) -> bool:
        """The client's copies that change shape or touch an untracked register are computations."""
        if instr.kind != COPY or instr.gathers:
            return False
        dest, source = instr.defs[0], instr.uses[0]
        if dest == source:
            return True
        same_shape = len(self.lanes(dest)) == len(self.lanes(source, instr.part))
        return (
            same_shape and self.is_tracked(dest) and (self.is_tracked(source) or instr.origin < 0)
        )

    def live_in(self) -> list[set[int]]:
        """Registers that matter after each block's phis; the rest are dropped to stay small."""
        blocks = self.function.blocks
        live: list[set[int]] = [set() for _ in blocks]
        changed = True
        while changed:
            changed = False
            for index in reversed(range(len(blocks))):
                now: set[int] = set()
                for succ in blocks[index].succs:
                    phis = blocks[succ].phis
                    edge = blocks[succ].preds.index(index)
                    now |= live[succ] - {phi.dest for phi in phis}
                    now |= {phi.args[edge] for phi in phis}
                for instr in reversed(blocks[index].instrs):
                    now.difference_update(instr.defs)
                    now.update(instr.uses)
                if now != live[index]:
                    live[index] = now
                    changed = True
        return live

    def run(self) -> None:
        blocks = self.function.blocks
        if len(blocks) != len(self.allocation.blocks):
            raise CheckError("the number of blocks changed")
        live = self.live_in()
        entry: dict[int, Facts] = {
            0: {leaf: {leaf} for leaves in self.leaves_on.values() for leaf in leaves}
        }
        pending = {0}
        while pending:
            for index, block in enumerate(blocks):
                if index not in pending:
                    continue
                pending.remove(index)
                self.block = index
                state = _State(entry[index])
                self.run_block(state, block.instrs, self.allocation.blocks[index])
                for succ in block.succs:
                    facts = self.cross_edge(state, index, blocks[succ], live[succ])
                    if succ in entry:
                        facts = _meet(entry[succ], facts)
                    if facts != entry.get(succ):
                        entry[succ] = facts
                        pending.add(succ)

    def cross_edge(self, state: _State, pred: int, block: Block, live: set[int]) -> Facts:
        facts = dict(state.cells)
        edge = block.preds.index(pred)
        for phi in block.phis:
            for i, name in enumerate(self.lanes(phi.dest)):
                facts.pop(name, None)
                arg = phi.args[edge]
                if arg >= 0 and self.lanes(arg)[i] in state.cells:
                    facts[name] = state.cells[self.lanes(arg)[i]]
        return {
            name: cells
            for name, cells in facts.items()
            if name[0] == _PHYSICAL or (name[1] in live if name[0] == _VIRTUAL else len(cells) > 1)
        }

    def run_block(self, state: _State, original: list[Instr], allocated: list[Instr]) -> None:
        done = 0
        ended = False
        for instr in allocated:
            if any(not 0 <= reg < self.physical for reg in instr.defs + instr.uses):
                raise self.error(instr, "an operand is not a physical register")
            if ended and not instr.terminator:
                raise self.error(instr, "code follows a terminator")
            ended = instr.terminator
            if not self.run_move(state, instr):
                done = self.run_renames(state, original, done)
                if done == len(original) or original[done].origin != instr.origin:
                    raise self.error(instr, "the original has no such instruction here")
                self.run_instr(state, original[done], instr)
                done += 1
        done = self.run_renames(state, original, done)
        if done < len(original):
            raise self.error(original[done], "the instruction was lost")

    def constant(self, state: _State, instr: Instr) -> list[Key]:
        lanes = [(_CONSTANT, instr.origin, i) for i in range(len(self.lanes(instr.defs[0])))]
        for lane in lanes:
            if lane not in state.cells:
                state.bind(lane, {lane})
        return lanes

    def slot(self, instr: Instr, reg: int) -> list[Key]:
        slots = self.allocation.slots
        size = slots[instr.slot] if 0 <= instr.slot < len(slots) else 0
        classes = zip(self.file.classes, self.members, strict=True)
        if not any(reg in members and 0 < cls.spill_bytes <= size for cls, members in classes):
            raise self.error(instr, f"register {reg} does not fit slot {instr.slot}")
        count = len(self.lanes(reg))
        # Lanes are numbered apart for each shape: part of a stored tuple cannot be reloaded.
        return [(_SLOT, instr.slot, count * count + i) for i in range(count)]

    def run_move(self, state: _State, instr: Instr) -> bool:
        """Carry names along, if the allocated instruction only moves or recreates a value."""
        if instr.kind == SPILL:
            cells = self.slot(instr, instr.uses[0])
            carried = [set(state.names.get(lane, ())) for lane in self.lanes(instr.uses[0])]
            widest = max(self.allocation.slots[instr.slot], len(cells))
            for lane in range(widest * widest + widest):
                if (_SLOT, instr.slot, lane) in state.names:
                    state.fill((_SLOT, instr.slot, lane), set())
            for cell, names in zip(cells, carried, strict=True):
                state.fill(cell, names)
            return True
        if instr.kind == RELOAD:
            sources = self.slot(instr, instr.defs[0])
        elif instr.kind == REMAT or (instr.remat_cost > 0 and instr.origin in self.constants):
            if instr.origin not in self.constants:
                raise self.error(instr, "this cannot be rematerialised")
            original = self.constants[instr.origin]
            self.check_register(instr, original.defs[0], instr.defs[0])
            sources = self.constant(state, original)
        elif self.is_move(instr):
            sources = self.lanes(instr.uses[0], instr.part)
            if sources == self.lanes(instr.defs[0]):
                raise self.error(instr, "a register is copied to itself")
        else:
            return False
        carried = [set(state.names.get(cell, ())) for cell in sources]
        self.destroy(state, self.file.units[instr.defs[0]])
        for cell, names in zip(self.lanes(instr.defs[0]), carried, strict=True):
            state.fill(cell, names)
        return True

    def destroy(self, state: _State, units: list[int]) -> None:
        for unit in units:
            for leaf in self.leaves_on.get(unit, ()):
                state.fill(leaf, set())

    def undefine(self, state: _State, units: list[int]) -> None:
        for unit in units:
            for leaf in self.leaves_on.get(unit, ()):
                state.forget(leaf)

    def define(self, state: _State, reg: int, places: list[set[Key] | None]) -> None:
        if reg < self.physical:
            self.undefine(state, self.file.units[reg])
        for name, cells in zip(self.lanes(reg), places, strict=True):
            state.bind(name, cells)

    def run_renames(self, state: _State, original: list[Instr], index: int) -> int:
        """Run the original's copies and constants from `index`; return where they end."""
        while index < len(original):
            instr = original[index]
            if self.is_constant(instr):
                sources = self.constant(state, instr)
            elif self.is_move(instr):
                sources = self.lanes(instr.uses[0], instr.part)
            else:
                break
            self.define(state, instr.defs[0], [state.places(name) for name in sources])
            index += 1
        return index

    def check_register(self, instr: Instr, wanted: int, given: int) -> None:
        if wanted < self.physical:
            if given != wanted:
                raise self.error(instr, f"fixed register {wanted} became {given}")
        elif given not in self.members[self.function.classes[wanted - self.physical]]:
            raise self.error(instr, f"register {given} is not in the class of {wanted}")

    def overlap(self, first: int, second: int) -> bool:
        return not set(self.file.units[first]).isdisjoint(self.file.units[second])

    def check_constraints(self, original: Instr, instr: Instr) -> None:
        ties = original.ties or []
        for d, u in ties:
            if instr.defs[d] != instr.uses[u]:
                raise self.error(instr, "tied operands differ")
        for d, dest in enumerate(instr.defs):
            self.check_register(instr, original.defs[d], dest)
            for other in range(d):
                free = max(original.defs[d], original.defs[other]) >= self.physical
                if free and self.overlap(dest, instr.defs[other]):
                    raise self.error(instr, "two results overlap")
            for u, source in enumerate(instr.uses if original.early else []):
                if (d, u) not in ties and self.overlap(dest, source):
                    raise self.error(instr, "an early result overlaps an input")
        if original.gathers:
            places = self.file.parts[instr.defs[0]]
            if len(places) != len(instr.uses):
                raise self.error(instr, "the result has another number of parts")
            for source, place in zip(instr.uses, places, strict=True):
                if source != place and self.overlap(source, instr.defs[0]):
                    raise self.error(instr, "gathering needs a swap")

    def run_instr(self, state: _State, original: Instr, instr: Instr) -> None:
        uses = list(original.uses)
        shape = (instr.kind, len(instr.defs), len(instr.uses))
        if shape != (original.kind, len(original.defs), len(uses)) or shape[0] not in (PLAIN, COPY):
            raise self.error(instr, "the instruction changed")
        if instr.commuted:
            if not original.commutes:
                raise self.error(instr, "the instruction does not commute")
            uses[0], uses[1] = uses[1], uses[0]
        self.check_constraints(original, instr)
        tied = [u for _, u in original.ties or []]
        in_place = self.file.parts[instr.defs[0]] if original.gathers else []
        for u, (wanted, given) in enumerate(zip(uses, instr.uses, strict=True)):
            if u not in tied and original.part < 0 and given not in in_place:
                self.check_register(instr, wanted, given)
            names, cells = self.lanes(wanted, original.part), self.lanes(given, instr.part)
            if len(names) != len(cells):
                raise self.error(instr, f"register {given} has not the shape of {wanted}")
            for name, cell in zip(names, cells, strict=True):
                if self.is_tracked(wanted) and cell not in state.cells.get(name, (cell,)):
                    raise self.error(instr, f"register {given} does not hold {wanted}")
        self.destroy(state, original.clobbers or [])
        self.undefine(state, original.clobbers or [])
        for given in instr.defs:
            self.destroy(state, self.file.units[given])
        for wanted, given in zip(original.defs, instr.defs, strict=True):
            self.define(state, wanted, [{cell} for cell in self.lanes(given)])


def _meet(first: Facts, second: Facts) -> Facts:
    facts = {}
    for name in first.keys() | second.keys():
        if name in first and name in second:
            facts[name] = first[name] & second[name]
        elif name[0] != _CONSTANT:  # a constant is never undefined, only in no register
            facts[name] = first[name] if name in first else second[name]
    return facts
