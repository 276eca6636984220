"""Fold constants and copies into the instructions that use them.

Requires machine SSA, and leaves it. Legality depends on all of an instruction's operands, so it is
asked of the real instruction, after any commute. A fold that fails leaves the instruction as it
was.

A fold into a wider encoding pays only if the move then dies, so such folds wait until all of the
move's other uses have been tried. Nothing commutes while they wait, and they are made all or none.
"""

from __future__ import annotations

import sys
from typing import Final

from backend import mir
from backend.ir.graph import LoopForest, rank_blocks
from backend.mir import MachineBlock, MachineFunction, MachineInstr
from backend.mir.liveness import is_read_later, is_written_between
from backend.target.context import Context
from backend.target.equivalents import Equivalent, equivalents
from backend.target.lemmas import holds
from backend.target.moves import Moves
from isa.asm.printer import Printer
from isa.model import Immediate, Instruction, Register, Value
from isa.model.legality import is_legal, refusal, size_of

_LAST: Final = 1 << 30  # a rank after any count of uses
_TIED: Final = "its result must overwrite that operand, which is no register of the result's class"
_HOISTED: Final = "that would add bytes to a loop that the move is outside"


class _Site:
    """An instruction and its place. Nothing is added or removed until the end, so places hold."""

    def __init__(self, instr: MachineInstr, block: MachineBlock, position: int) -> None:
        self.instr = instr
        self.block = block
        self.position = position
        self.queued = False
        self.dead = False


class _Folder:
    def __init__(self, function: MachineFunction, context: Context) -> None:
        self.function = function
        self.context = context
        self.target = context.target
        self.moves = Moves(context.instr_info)
        self.tracing = context.setting("fold.trace") == "true"
        self.first = function.physical_count  # the next three are by virtual register, from here
        self.users: list[list[_Site]] = []  # some of which may use it no longer
        self.counts: list[int] = []
        self.values: list[Value | None] = []  # what its definition is a move of
        self.definitions: dict[int, _Site] = {}  # of those that are moves
        self.queue: list[_Site] = []
        self.emptied: list[MachineBlock] = []
        self._depths: dict[MachineBlock, int] | None = None
        self._printer: Printer | None = None

    def run(self) -> None:
        moves, found = self.moves, False
        wide: list[MachineInstr] = []
        for block in self.function.blocks:
            for instr in block.instrs:
                if moves.summary(instr.desc).shrinks:
                    wide.append(instr)
                found = found or moves.source(instr) is not None
        if found and self.function.stage != mir.VIRTUAL:
            self._fold_all()
        for instr in wide:
            if not instr.flags & mir.UNNEEDED:
                self._shrink(instr)

    def _fold_all(self) -> None:
        self._index()
        # Where two folds want the same budget, the one that more surely frees its move goes first.
        ranks = [(self._rank(site.instr), number) for number, site in enumerate(self.queue)]
        self.queue = [self.queue[number] for _, number in sorted(ranks)]
        for site in self.queue.copy():
            if self._uses(site.instr) == 0:
                self._delete(site)
        done = 0
        while done < len(self.queue):
            site = self.queue[done]
            done += 1
            site.queued = False
            if not site.dead:
                self._fold_move(site)
        for block in dict.fromkeys(self.emptied):
            block.instrs = [instr for instr in block.instrs if not instr.flags & mir.UNNEEDED]

    def _rank(self, move: MachineInstr) -> int:
        """Its uses; or a great many, if a budget is at stake and one use will refuse it."""
        register = move.register(move.desc.defs[0])
        users, value = (
            self.users[register.index - self.first],
            self.values[register.index - self.first],
        )
        if value is not None and len(users) > 1 and any(site.instr.desc.budgets for site in users):
            for site in users:
                instr = site.instr
                ops = [value if one is register else one for one in instr.ops]
                legal = instr.desc.index == mir.COPY or (
                    instr.desc.index >= 0 and is_legal(self.target, instr.desc, ops)
                )
                for form in self._equivalents(instr):
                    new = None if legal else form.operands(ops)
                    legal = legal or (new is not None and is_legal(self.target, form.desc, new))
                if not legal:
                    return _LAST
        return self._uses(move)

    def _index(self) -> None:
        count = len(self.function.virtuals)
        self.users = [[] for _ in range(count)]
        self.counts, self.values = [0] * count, [None] * count
        for block in self.function.blocks:
            for position, instr in enumerate(block.instrs):
                site = _Site(instr, block, position)
                for place in instr.desc.inputs:
                    self._count(instr.ops[place], 1, site)
                for register in instr.extra_uses:
                    self._count(register, 1, site)
                self._notice(site)

    def _count(self, value: Value, change: int, user: _Site | None) -> None:
        if isinstance(value, Register) and value.virtual_class is not None:
            number = value.index - self.first
            self.counts[number] += change
            users = self.users[number]
            if user is not None and (not users or users[-1] is not user):
                users.append(user)

    def _uses(self, move: MachineInstr) -> int:
        return self.counts[move.register(move.desc.defs[0]).index - self.first]

    def _notice(self, site: _Site) -> None:
        """Queue an instruction if it is a move."""
        source = self.moves.source(site.instr)
        if source is not None:
            index = site.instr.register(site.instr.desc.defs[0]).index
            self.values[index - self.first], self.definitions[index] = source, site
            self._enqueue(site)

    def _enqueue(self, site: _Site) -> None:
        if not site.queued:
            site.queued = True
            self.queue.append(site)

    def _delete(self, site: _Site) -> None:
        pending = [site]
        while pending:
            site = pending.pop()
            if site.dead:
                continue
            site.dead = True
            site.instr.flags |= mir.UNNEEDED
            self.emptied.append(site.block)
            for register in site.instr.uses():
                self._count(register, -1, None)
                source = self.definitions.get(register.index)
                if source is not None and self._uses(source.instr) == 0:
                    pending.append(source)

    def _commit(
        self, site: _Site, before: list[Register], desc: Instruction, ops: list[Value]
    ) -> None:
        """Make a fold. `before` is what the instruction read until now."""
        instr = site.instr
        instr.desc, instr.ops = desc, ops
        self.context.count("fold.folded")
        for register in instr.uses():
            fresh = register not in before
            self._count(register, 1, site if fresh else None)
            source = self.definitions.get(register.index)
            if fresh and source is not None:
                self._enqueue(source)
        for register in before:
            self._count(register, -1, None)
        for register in before:
            source = self.definitions.get(register.index)
            if source is not None and self._uses(source.instr) == 0:
                self._delete(source)
        self._notice(site)

    def _fold_move(self, move: _Site) -> None:
        register = move.instr.register(move.instr.desc.defs[0])
        number = register.index - self.first
        value = self.values[number]
        if value is None or not self.moves.may_forward(move.instr, value):
            return
        # Only the move's source takes over its users, and no user is given this register anew.
        users, self.users[number] = self.users[number], []
        left: list[_Site] = []
        for site in users:
            if site.dead or not self._reaches(move, value, site):
                continue
            instr = site.instr
            if isinstance(value, Immediate) and self._simplify(site, register, value):
                continue
            if instr.desc.index < 0:
                self._fold_pseudo(site, register, value)
                continue
            if instr.desc.budgets and instr.ops.count(register) > 1:
                # One at a time, the old value and the new might both draw on a budget.
                ops = [value if one is register else one for one in instr.ops]
                self._try(move, site, instr.desc, ops, size_of(instr.desc, instr.ops))
            tried = 0
            while tried < len(instr.desc.inputs):
                position = instr.desc.inputs[tried]
                folded = instr.ops[position] is register and self._fold(move, value, site, position)
                tried = 0 if folded else tried + 1
            if self._reads(instr, register):
                left.append(site)
        if left:
            self._widen(move, register, value, left)
        self.users[number].extend([site for site in users if self._reads(site.instr, register)])

    def _reads(self, instr: MachineInstr, register: Register) -> bool:
        """A phi is taken to: it may have thousands of operands, each from a move of its own."""
        return instr.desc.index == mir.PHI or register in instr.ops or register in instr.extra_uses

    def _reaches(self, move: _Site, value: Value, site: _Site) -> bool:
        """Whether a move's source still has the same value at a use."""
        if not isinstance(value, Register) or value.virtual_class is not None:
            return True
        if site.block is not move.block or site.position < move.position:
            return False
        return not is_written_between(value, site.block, move.position, site.position)

    def _fold(self, move: _Site, value: Value, site: _Site, position: int) -> bool:
        instr = site.instr
        desc, ops = instr.desc, instr.ops
        if self._try_forms(move, value, site, position):
            return True
        tried = 1 << position
        for form in self._equivalents(instr):
            if not form.commutes or position not in form.sources:
                continue
            moved = form.sources.index(position)
            commuted = form.operands(ops) if _is_like(form, desc) else None
            if commuted is None or tried >> moved & 1:
                continue
            tried |= 1 << moved
            instr.desc, instr.ops = form.desc, commuted
            self.context.count("fold.commuted")
            self._trace(instr, "commuted", form.desc, commuted, "")
            if self._try_forms(move, value, site, moved, size_of(desc, ops)):
                return True
            instr.desc, instr.ops = desc, ops
            self.context.count("fold.undone")
            self._trace(instr, "undone", desc, ops, "")
        if isinstance(value, Immediate):
            other = self.moves.immediate_form(instr, position, value)
            if other is not None and other.desc.size <= desc.size:
                return self._try(move, site, other.desc, other.ops, size_of(desc, ops))
        return False

    def _try_forms(
        self, move: _Site, value: Value, site: _Site, position: int, size: int = 0
    ) -> bool:
        """Fold in place, or into a form that keeps the order of operands and is no wider."""
        instr = site.instr
        desc, ops = instr.desc, instr.ops.copy()
        size = size or size_of(desc, ops)
        if isinstance(value, Immediate):
            wired = self.moves.wired(value, instr.register(position))
            if wired is not None:
                ops[position] = wired
                if self._try(move, site, desc, ops, size):
                    return True
            if desc.jumps and instr.destination() is None:
                return False
        ops[position] = value
        if self._try(move, site, desc, ops, size):
            return True
        for form in self._equivalents(instr):
            if not form.commutes and form.size <= self.moves.summary(desc).size:
                new = form.operands(ops)
                if new is not None and self._try(move, site, form.desc, new, size):
                    return True
        return False

    def _try(
        self, move: _Site, site: _Site, desc: Instruction, ops: list[Value], size: int
    ) -> bool:
        if not self._allows(move, site, desc, ops, size):
            return False
        self._trace(site.instr, "folded", desc, ops, "")
        self._commit(site, site.instr.uses(), desc, ops)
        return True

    def _allows(
        self, move: _Site, site: _Site, desc: Instruction, ops: list[Value], size: int
    ) -> bool:
        reason = ""
        if is_legal(self.target, desc, ops):
            if not _ties_hold(desc, ops):
                reason = _TIED
            elif site.block is move.block or size_of(desc, ops) <= size:
                return True
            elif self._depth(site.block) <= self._depth(move.block):
                return True
            else:
                reason = _HOISTED
        self._trace(site.instr, "refused", desc, ops, reason)
        return False

    def _widen(self, move: _Site, register: Register, value: Value, sites: list[_Site]) -> None:
        waiting: list[tuple[_Site, Equivalent, list[Value]]] = []
        freed = 0
        for site in sites:
            instr = site.instr
            ops = [value if one is register else one for one in instr.ops]
            for form in self._equivalents(instr):
                new = (
                    form.operands(ops) if form.size > self.moves.summary(instr.desc).size else None
                )
                if new is None or (form.commutes and not instr.desc.tied):
                    continue
                if self._allows(move, site, form.desc, new, size_of(instr.desc, instr.ops)):
                    waiting.append((site, form, new))
                    freed += instr.ops.count(register)
                    break
        pays = freed == self._uses(move.instr)
        for site, form, new in waiting:
            # A tied input that lives on would have to be copied.
            if pays or len(form.desc.tied) < len(site.instr.desc.tied):
                self._trace(site.instr, "folded", form.desc, new, "")
                self.context.count("fold.commuted", form.commutes)
                self._commit(site, site.instr.uses(), form.desc, new)
            else:
                self._trace(
                    site.instr, "refused", form.desc, new, "it is wider, and the move stays"
                )

    def _fold_pseudo(self, site: _Site, register: Register, value: Value) -> None:
        instr, home = site.instr, register.virtual_class
        if not isinstance(value, Register) or value.virtual_class is None:
            return
        if value.virtual_class is home or (
            instr.desc.index == mir.COPY and holds(home, instr.ops[0])
        ):
            before = instr.uses()
            if register in before:
                instr.extra_uses = [value if one is register else one for one in instr.extra_uses]
                ops = [value if one is register else one for one in instr.ops]
                self._commit(site, before, instr.desc, ops)

    def _simplify(self, site: _Site, register: Register, value: Immediate) -> bool:
        """Make a move of an instruction whose result no longer needs computing."""
        instr = site.instr
        if register not in instr.ops or instr.flags:
            return False
        if instr.desc.index == mir.COPY:
            result: Value | None = None if holds(register.virtual_class, instr.ops[0]) else value
        else:
            result = self.moves.simplified(instr, value, self.values, self.first)
        if result is None:
            return False
        results = instr.defs()
        for other in results[1:]:
            if other.virtual_class is not None:
                wanted = self.counts[other.index - self.first] > 0
            else:
                wanted = is_read_later(
                    other, site.block, site.position, self.context.target_info.abi
                )
            if wanted:
                self._trace(instr, "kept", instr.desc, instr.ops, f"{_name(other)} is live")
                return False
        move = self.moves.make(results[0], result)
        if move is None:
            return False
        self._trace(instr, "simplified", move.desc, move.ops, "")
        self._commit(site, instr.uses(), move.desc, move.ops)
        return True

    def _shrink(self, instr: MachineInstr) -> None:
        size = size_of(instr.desc, instr.ops)
        for form in self._equivalents(instr):
            ops = (
                form.operands(instr.ops)
                if form.size < self.moves.summary(instr.desc).size
                else None
            )
            if ops is not None and is_legal(self.target, form.desc, ops):
                if size_of(form.desc, ops) < size and _ties_hold(form.desc, ops):
                    self._trace(instr, "shrunk", form.desc, ops, "")
                    instr.desc, instr.ops = form.desc, ops
                    self.context.count("fold.shrunk")
                    return

    def _equivalents(self, instr: MachineInstr) -> list[Equivalent]:
        for value in instr.ops:
            if isinstance(value, Immediate) and (value.slot >= 0 or value.operator is not None):
                return []  # whether it fits is known only for the instruction that it was made for
        return equivalents(self.context.target_info.summaries, self.moves.summary(instr.desc))

    def _depth(self, block: MachineBlock) -> int:
        """In loops. This pass may not reorder blocks, as `cfg.analyse` would."""
        if self._depths is None:
            blocks = self.function.blocks
            ranks, preds = rank_blocks(blocks, [one.succs for one in blocks])
            forest = LoopForest(preds)
            self._depths = {one: forest.depth[rank] for one, rank in ranks.items()}
        return self._depths.get(block, 0)

    def _trace(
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
        place = f"{self.function.where.file}:{instr.line}"
        sys.stderr.write(f"{place}: fold: {event:10} {text}{': ' if reason else ''}{reason}\n")


def _is_like(form: Equivalent, desc: Instruction) -> bool:
    """Whether it is the same encoding, with registers in the same places."""
    other = form.desc
    return other.size == desc.size and other.uses == desc.uses and other.tied == desc.tied


def _ties_hold(desc: Instruction, ops: list[Value]) -> bool:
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


def _name(register: Register) -> str:
    return register.name or f"%{register.index}"


def _named(value: Value) -> Value:
    """Legality tells registers apart by identity, so one without a name gets one for good."""
    if isinstance(value, Register):
        value.name = _name(value)
    return value


def fold(function: MachineFunction, context: Context) -> None:
    for counter in ("fold.folded", "fold.commuted", "fold.undone"):
        context.count(counter, 0)
    _Folder(function, context).run()
