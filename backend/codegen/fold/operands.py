"""Fold constants and copies into the instructions that use them.

A fold into a wider encoding pays only if the move then dies, so such folds wait until all of the
move's other uses have been tried. Nothing commutes while they wait, and they are made all or none.
"""

from __future__ import annotations

from typing import Final

from backend import mir
from backend.codegen.fold.attempts import Attempts, name_of
from backend.codegen.fold.sites import Site, Sites
from backend.mir import MachineInstr
from backend.target.equivalents import Equivalent
from backend.target.lemmas import holds
from isa.model import Immediate, Instruction, Register, Value
from isa.model.legality import is_legal, size_of

_LAST: Final = 1 << 30  # a rank after any count of uses


class OperandFolder:
    def __init__(self, sites: Sites, attempts: Attempts) -> None:
        self.sites = sites
        self.attempts = attempts
        self.context = attempts.context
        self.target = attempts.target
        self.moves = attempts.moves

    def rank(self) -> None:
        """Of two folds that want one budget, that which more surely frees its move goes first."""
        sites = self.sites
        ranks = [(self._rank(site.instr), number) for number, site in enumerate(sites.queue)]
        sites.queue = [sites.queue[number] for _, number in sorted(ranks)]
        sites.release([site.result() for site in sites.queue])

    def drain(self) -> None:
        queue, done = self.sites.queue, 0
        while done < len(queue):
            site = queue[done]
            done += 1
            site.queued = False
            if not site.dead:
                self._fold_move(site)
        queue.clear()

    def _rank(self, move: MachineInstr) -> int:
        """Its uses; or a great many, if a budget is at stake and one use will refuse it."""
        register = move.register(move.desc.defs[0])
        users, value = (
            self.sites.users[register.index - self.sites.first],
            self.sites.values[register.index - self.sites.first],
        )
        if value is not None and len(users) > 1 and any(site.instr.desc.budgets for site in users):
            for site in users:
                instr = site.instr
                ops = [value if one is register else one for one in instr.ops]
                legal = instr.desc.index == mir.COPY or (
                    instr.desc.index >= 0 and is_legal(self.target, instr.desc, ops)
                )
                for form in self.attempts.equivalents(instr):
                    new = None if legal else form.operands(ops)
                    legal = legal or (new is not None and is_legal(self.target, form.desc, new))
                if not legal:
                    return _LAST
        return self.sites.uses(register)

    def _fold_move(self, move: Site) -> None:
        register = move.instr.register(move.instr.desc.defs[0])
        number = register.index - self.sites.first
        value = self.sites.values[number]
        if value is None or not self.moves.may_forward(move.instr, value):
            return
        # Only the move's source takes over its users, and no user is given this register anew.
        users, self.sites.users[number] = self.sites.users[number], []
        left: list[Site] = []
        for site in users:
            if site.dead or not self.sites.reaches(move, value, site):
                continue
            instr = site.instr
            if isinstance(value, Immediate) and self._simplify(site, register, value):
                continue
            if instr.desc.index < 0:
                self._fold_pseudo(site, register, value)
                if instr.desc.index == mir.PART or instr.desc.index == mir.GATHER:
                    self.sites.notice(site)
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
        self.sites.users[number].extend(
            [site for site in users if self._reads(site.instr, register)]
        )

    def _reads(self, instr: MachineInstr, register: Register) -> bool:
        """A phi is taken to: it may have thousands of operands, each from a move of its own."""
        return instr.desc.index == mir.PHI or register in instr.ops or register in instr.extra_uses

    def _fold(self, move: Site, value: Value, site: Site, position: int) -> bool:
        instr = site.instr
        desc, ops = instr.desc, instr.ops
        if self._try_forms(move, value, site, position):
            return True
        tried = 1 << position
        for form in self.attempts.equivalents(instr):
            if not form.commutes or position not in form.sources:
                continue
            moved = form.sources.index(position)
            commuted = form.operands(ops) if _is_like(form, desc) else None
            if commuted is None or tried >> moved & 1:
                continue
            tried |= 1 << moved
            instr.desc, instr.ops = form.desc, commuted
            self.context.count("fold.commuted")
            self.attempts.trace(instr, "commuted", form.desc, commuted, "")
            if self._try_forms(move, value, site, moved, size_of(desc, ops)):
                return True
            instr.desc, instr.ops = desc, ops
            self.context.count("fold.undone")
            self.attempts.trace(instr, "undone", desc, ops, "")
        if isinstance(value, Immediate):
            other = self.moves.immediate_form(instr, position, value)
            if other is not None and other.desc.size <= desc.size:
                return self._try(move, site, other.desc, other.ops, size_of(desc, ops))
        return False

    def _try_forms(
        self, move: Site, value: Value, site: Site, position: int, size: int = 0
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
        for form in self.attempts.equivalents(instr):
            if not form.commutes and form.size <= self.moves.summary(desc).size:
                new = form.operands(ops)
                if new is not None and self._try(move, site, form.desc, new, size):
                    return True
        return False

    def _try(self, move: Site, site: Site, desc: Instruction, ops: list[Value], size: int) -> bool:
        if not self.attempts.allows(move, site, desc, ops, size):
            return False
        self.attempts.trace(site.instr, "folded", desc, ops, "")
        self.sites.commit(site, site.instr.uses(), desc, ops)
        return True

    def _widen(self, move: Site, register: Register, value: Value, sites: list[Site]) -> None:
        waiting: list[tuple[Site, Equivalent, list[Value]]] = []
        freed = 0
        for site in sites:
            instr = site.instr
            ops = [value if one is register else one for one in instr.ops]
            for form in self.attempts.equivalents(instr):
                new = (
                    form.operands(ops) if form.size > self.moves.summary(instr.desc).size else None
                )
                if new is None or (form.commutes and not instr.desc.tied):
                    continue
                if self.attempts.allows(move, site, form.desc, new, size_of(instr.desc, instr.ops)):
                    waiting.append((site, form, new))
                    freed += instr.ops.count(register)
                    break
        pays = freed == self.sites.uses(register)
        for site, form, new in waiting:
            # A tied input that lives on would have to be copied.
            if pays or len(form.desc.tied) < len(site.instr.desc.tied):
                self.attempts.trace(site.instr, "folded", form.desc, new, "")
                self.context.count("fold.commuted", form.commutes)
                self.sites.commit(site, site.instr.uses(), form.desc, new)
            else:
                self.attempts.trace(
                    site.instr, "refused", form.desc, new, "it is wider, and the move stays"
                )

    def _fold_pseudo(self, site: Site, register: Register, value: Value) -> None:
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
                self.sites.commit(site, before, instr.desc, ops)

    def _simplify(self, site: Site, register: Register, value: Immediate) -> bool:
        """Make a move of an instruction whose result no longer needs computing."""
        instr = site.instr
        if register not in instr.ops or instr.flags:
            return False
        if instr.desc.index == mir.COPY:
            result: Value | None = None if holds(register.virtual_class, instr.ops[0]) else value
        elif instr.desc.index == mir.PART:
            result = self.sites.part_of(instr)
        elif instr.desc.index == mir.GATHER:
            result = self.sites.whole_of(instr.uses())
        else:
            result = self.moves.simplified(instr, value, self.sites.values, self.sites.first)
        if result is None:
            return False
        results = instr.defs()
        other = self.sites.wanted(site, results[1:])
        if other is not None:
            self.attempts.trace(instr, "kept", instr.desc, instr.ops, f"{name_of(other)} is live")
            return False
        if result is results[0]:
            self.attempts.trace(instr, "deleted", instr.desc, instr.ops, "it changes nothing")
            self.sites.release(self.sites.delete(site))
            return True
        move = self.moves.make(results[0], result)
        if move is None:
            return False
        self.attempts.trace(instr, "simplified", move.desc, move.ops, "")
        self.sites.commit(site, instr.uses(), move.desc, move.ops)
        return True


def _is_like(form: Equivalent, desc: Instruction) -> bool:
    """Whether it is the same encoding, with registers in the same places."""
    other = form.desc
    return other.size == desc.size and other.uses == desc.uses and other.tied == desc.tied
