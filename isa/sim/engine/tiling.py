"""Turn one group into records for the threaded core.

A group whose shape has a handler is one record. Any other is computed piece by piece into temporary
slots, and only then written, so that it too reads the old state and misses before any effect.
"""

from __future__ import annotations

from isa.expr import Expr, binary, const, invert, ops, substitute, walk
from isa.model import JUMP, SET, STORE, Statement
from isa.sim.engine.shapes import PRIMITIVES, PROBE, Record, Shape, is_primitive, over_slots, slot
from isa.sim.engine.sharing import MAX_TREE, early_parts

TEMPORARIES = 1024
_ALWAYS = const(1, 1)


class Untileable(Exception):
    """The core cannot compute this group."""


class Tiler:
    def __init__(self, shapes: dict[Shape, int], first_temporary: int) -> None:
        self.shapes = shapes
        self.first = first_temporary
        self._records: list[tuple[int, list[int]]] = []
        self._slots: dict[tuple[Expr, Expr], Expr] = {}
        self._used = 0

    def tile(self, statements: list[Statement]) -> list[tuple[int, list[int]]]:
        """Each record's handler and operands. A jump is the last."""
        self._records, self._slots, self._used = [], {}, 0
        if not statements or self._try(statements):
            return self._records
        for part in early_parts(statements) or []:
            if part.width <= 64:
                self._value(part, _ALWAYS)
        stores, sets, jumps = [], [], []
        for statement in statements:
            guard = statement.guard or _ALWAYS
            args = [self._value(arg, guard) for arg in statement.args]
            if statement.kind == STORE:
                stores.append(Statement(STORE, None, args, self._value(guard, _ALWAYS)))
            elif statement.kind == SET:
                assert statement.dest is not None
                sets.append((statement.dest, args[0]))
            elif statement.kind == JUMP:
                jumps.append(args[0])
        # A register that is only copied may itself be written before the copy is.
        written = {dest for dest, _ in sets}
        sets = [(dest, self._copy(value) if value in written else value) for dest, value in sets]
        jumps = [self._copy(value) if value in written else value for value in jumps]
        for store in stores[1:]:
            assert store.guard is not None
            words = [store.guard.value, store.args[0].value, store.args[1].width // 8]
            self._records.append((PROBE, words))
        for store in stores:
            self._emit(store)
        for dest, value in sets:
            self._emit(Statement(SET, slot(dest.value, 64), [slot(value.value, 64)]))
        for value in jumps:
            self._emit(Statement(JUMP, None, [value]))
        return self._records

    def _try(self, statements: list[Statement]) -> bool:
        record = Record(statements)
        handler = self.shapes.get(record.shape)
        if handler is not None:
            self._records.append((handler, record.words))
        return handler is not None

    def _emit(self, statement: Statement) -> None:
        if not self._try([statement]):
            raise Untileable

    def _temporary(self, width: int) -> Expr:
        if self._used == TEMPORARIES:
            raise Untileable
        self._used += 1
        return slot(self.first + self._used - 1, width)

    def _copy(self, value: Expr) -> Expr:
        copy = self._temporary(value.width)
        source = slot(value.value, 64) if value.op == ops.REG else const(value.value, 64)
        self._emit(Statement(SET, slot(copy.value, 64), [source]))
        return copy

    def _value(self, expr: Expr, needed: Expr) -> Expr:
        """A slot that holds a value whenever `needed` holds; otherwise no load of it is made."""
        if expr.op == ops.REG:
            return expr
        if not expr.loads or (expr, _ALWAYS) in self._slots:
            needed = _ALWAYS
        found = self._slots.get((expr, needed))
        if found is None:
            found = self._slots[expr, needed] = self._compute(expr, needed)
        return found

    def _compute(self, expr: Expr, needed: Expr) -> Expr:
        if expr.width > 64:
            raise Untileable
        if expr.op == ops.CONST:
            return self._copy(expr)
        result = self._temporary(expr.width)
        if needed == _ALWAYS and expr.size <= MAX_TREE:
            if self._try([Statement(SET, result, [expr])]):
                return result
        if expr.op == ops.LOAD:
            load = Expr(ops.LOAD, expr.width, [self._value(expr.args[0], needed)])
            guarded = Expr(ops.SELECT, expr.width, [self._value(needed, _ALWAYS), load, result])
            self._emit(Statement(SET, result, [guarded]))
        elif is_primitive(expr):
            self._primitive(expr, needed, result)
        else:
            self._compound(expr, needed, result)
        return result

    def _primitive(self, expr: Expr, needed: Expr, result: Expr) -> None:
        needs = [needed] * len(expr.args)
        if expr.op == ops.SELECT:
            condition = self._value(expr.args[0], needed)
            needs[1:] = [binary(ops.AND, needed, test) for test in (condition, invert(condition))]
        args = [self._value(arg, need).value for arg, need in zip(expr.args, needs, strict=True)]
        words = [result.value, *(args + [0, 0])[:3], expr.width, expr.args[-1].width]
        self._records.append((PRIMITIVES[expr.op], words))

    def _compound(self, expr: Expr, needed: Expr, result: Expr) -> None:
        operands: list[Expr] = []
        whole = over_slots(expr, operands)
        if any(operand.loads for operand in operands) and _has_select(whole):
            raise Untileable
        slots = {slot(n, it.width): self._value(it, needed) for n, it in enumerate(operands)}
        self._emit(Statement(SET, result, [substitute(whole, slots)]))


def _has_select(expr: Expr) -> bool:
    return any(part.op == ops.SELECT for part in walk(expr))
