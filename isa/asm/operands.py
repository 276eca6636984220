"""Read one operand of a statement, in each way that a slot allows."""

from __future__ import annotations

import struct
from typing import Final

from isa.asm.formula import (
    APPLY,
    BINARY,
    NUMBER,
    SYMBOL,
    Formula,
    FormulaError,
    FormulaReader,
    check_width,
)
from isa.asm.templates import ANYTHING, IMMEDIATE, LIST, REGISTER, Form, Names, Slot
from isa.asm.tokens import is_word, join, symbol_name
from isa.expr import (
    Expr,
    binary,
    const,
    evaluate,
    make,
    ops,
    resize,
    select,
    substitute,
    truth,
    var,
)
from isa.model import Immediate, Operator, RegisterClass, Target, Value

# How much of a target's syntax is read. Each level adds to the one before.
MACHINE: Final = 0  # instructions and aliases, as machine IR and rules have them
STRICT: Final = 1  # the pseudo-instructions that take the place of aliases
PSEUDOS: Final = 2  # all of them, and the dialect's formats and names of registers
LOOSE: Final = 3  # no optional mark, and a register's name as a symbol

_GLUED_TOKENS: Final = 8  # how far an operand may run before the text that is glued to its end
_FLOAT_FORMATS: Final = {16: "<e", 32: "<f", 64: "<d"}
_OPERATIONS: Final = {
    "+": ops.ADD, "-": ops.SUB, "*": ops.MUL, "/": ops.UDIV, "%": ops.UREM, "&": ops.AND,
    "|": ops.OR, "^": ops.XOR, "<<": ops.SHL, ">>": ops.LSHR, "==": ops.EQ, "!=": ops.NE,
    "<": ops.ULT, "<=": ops.ULE, ">": ops.ULT, ">=": ops.ULE, "&&": ops.AND, "||": ops.OR,
}  # fmt: skip


class Written(Immediate):
    """An immediate as it stood in the text."""

    def __init__(self, value: int = 0) -> None:
        super().__init__(value)
        self.formula: Formula | None = None  # None for a plain number
        self.before = ""  # the text around it, which may ask for one kind and not another
        self.after = ""


class Placeholder(Value):
    """`%name`, `%name:class`, `A<-B`, `$name` or `${expr}`, for the caller to give a meaning."""

    def __init__(self, text: str = "") -> None:
        self.text = text
        self.bare = True  # whether it stands for its kind's `before` and `after` too
        self.loose = False  # it is bare where every kind has such text


class Span(Value):
    """The tokens that an alias's operand caught."""

    def __init__(self, tokens: list[str]) -> None:
        self.tokens = tokens


def written(formula: Formula, width: int) -> Written:
    """A formula as an operand. What no declared operator describes gets a nameless one."""
    if formula.kind == NUMBER:
        check_width(formula.value, width, formula.modular)
        return Written(ops.signed(formula.value, width))
    value = Written()
    value.formula = inner = formula
    if formula.operator is not None:
        value.operator = formula.operator
        inner = formula.args[0]
    if inner.kind == SYMBOL or inner.kind == NUMBER:
        value.symbol = inner.name
        value.value = inner.value
    else:
        value.operator = value.operator or Operator()
        value.symbol = (inner.symbols() or ["."])[0]
    return value


def formula_tree(formula: Formula, word: int) -> Expr:
    """A formula of one symbol, as an operator's value."""
    if formula.kind == NUMBER:
        return const(formula.value, word)
    if formula.kind == SYMBOL:
        return binary(ops.ADD, var(0, word), const(formula.value, word))
    args = [formula_tree(arg, word) for arg in formula.args]
    if formula.kind == APPLY:
        assert formula.expr is not None
        return substitute(formula.expr, {var(i, word): args[i] for i in range(len(args))})
    if formula.kind != BINARY:
        return select(truth(args[0]), args[1], args[2])
    if formula.name in ("&&", "||"):
        return resize(make(_OPERATIONS[formula.name], 1, [truth(args[0]), truth(args[1])]), word)
    if formula.name in (">", ">="):
        args.reverse()
    result = binary(_OPERATIONS[formula.name], args[0], args[1])
    if result.width == 1:  # a true comparison is all ones
        return binary(ops.SUB, const(0, word), resize(result, word))
    return result


class OperandReader:
    """Gives each reading of an operand as a value and the position after it."""

    def __init__(self, target: Target, registers: Names) -> None:
        self.target = target
        self.formulas = FormulaReader(target)
        self.placeholders = False
        self.level = MACHINE
        self.renamed: dict[str, int] = {}  # the indices of the registers that `.req` has named
        self.complaint = ""  # about a value that was well spelt and could not be used ...
        self.complaint_at = -1  # ... and its position
        self.fickle = False  # set when a reading depends on more than what sort an operand is
        self._registers = registers
        self._classes = {group.name for group in target.classes}

    def optional(self) -> str:
        """The token of templates that a statement may lack, if any."""
        return self.target.dialect.optional if self.level == LOOSE else ""

    def registers_at(self, lower: list[str], start: int) -> list[tuple[int, int]]:
        """Each register that is named at a position, shortest name first, with that name's end."""
        found = self._registers.find(lower, start)
        if not found and start < len(lower) and (self.renamed or self.level >= PSEUDOS):
            index = self.renamed.get(lower[start], -1)
            if index < 0 and self.level >= PSEUDOS:
                index = self.target.dialect.registers.get(lower[start], -1)
            if index >= 0:
                found.append((index, start + 1))
        return found

    def read(
        self, slot: Slot, tokens: list[str], lower: list[str], start: int
    ) -> list[tuple[Value, int]]:
        found: list[tuple[Value, int]] = []
        for form in slot.forms:
            position = _skip(form.lead, lower, start) if form.lead else start
            if position < 0 and form.lead[-1] == self.optional():
                position = _skip(form.lead[:-1], lower, start)
            if position < 0:
                continue
            if form.prefix or form.suffix:
                readings = self._glued(slot, form, tokens, lower, position)
            else:
                readings = self._core(slot, form, tokens, lower, position)
            for value, end in readings:
                end = _skip(form.trail, lower, end)
                if end >= 0 and not _ends_at(found, end):
                    if form.means is not None and isinstance(value, Written):
                        if value.formula is not None:
                            continue
                        known = {var(0, slot.width): value.value & ops.mask(slot.width)}
                        value.value = ops.signed(evaluate(form.means, known), slot.width)
                    elif form.means is not None and (form.before or form.after):
                        continue
                    elif isinstance(value, Written):
                        value.before = form.before
                        value.after = form.after
                    elif isinstance(value, Placeholder):
                        value.bare = not form.before and not form.after
                    found.append((value, end))
        if not found and start < len(tokens):
            self._undecorated(slot, tokens, lower, start, found)
        if slot.omitted is not None:
            found.append((Written(ops.signed(slot.omitted, slot.width)), start))
        return found

    def _undecorated(
        self,
        slot: Slot,
        tokens: list[str],
        lower: list[str],
        start: int,
        found: list[tuple[Value, int]],
    ) -> None:
        """A relocation operator or a placeholder shows what it is without its kind's text."""
        if not self.placeholders and not self.formulas.opens_operator(lower, start):
            return
        for form in slot.forms:
            if found or not (form.before or form.after):
                continue
            for value, end in self._core(slot, form, tokens, lower, start):
                if isinstance(value, Placeholder):
                    value.loose = True
                    found.append((value, end))
                elif isinstance(value, Written) and self.formulas.opens_operator(lower, start):
                    found.append((value, end))

    def _glued(
        self, slot: Slot, form: Form, tokens: list[str], lower: list[str], start: int
    ) -> list[tuple[Value, int]]:
        """An operand that shares its first or last token with the template's text."""
        found: list[tuple[Value, int]] = []
        if start >= len(tokens) or not lower[start].startswith(form.prefix):
            return found
        most = 1 if form.sort == ANYTHING else _GLUED_TOKENS
        for end in range(start + 1, min(start + most, len(tokens)) + 1):
            inner = tokens[start:end]
            inner[0] = inner[0][len(form.prefix) :]
            if inner[-1].lower().endswith(form.suffix):
                inner[-1] = inner[-1][: len(inner[-1]) - len(form.suffix)]
                inner = [token for token in inner if token]
                if form.sort == ANYTHING:
                    found.append((Span(inner), end))
                    continue
                if not inner and form.spellings is not None and "" in form.spellings.numbers:
                    found.append((Written(form.spellings.numbers[""]), end))
                for value, stop in self._core(slot, form, inner, [t.lower() for t in inner], 0):
                    named = isinstance(value, Immediate) and value.symbol
                    if stop == len(inner) and not (named and form.spellings is not None):
                        found.append((value, end))
        return found

    def _core(
        self, slot: Slot, form: Form, tokens: list[str], lower: list[str], start: int
    ) -> list[tuple[Value, int]]:
        found: list[tuple[Value, int]] = []
        if form.sort == ANYTHING:
            return _spans(slot, form, tokens, lower, start)
        if form.sort == REGISTER:
            for index, end in self.registers_at(lower, start):
                found.append((self.target.registers[index], end))
        elif form.sort == LIST:
            assert form.listed is not None
            self._register_list(form.listed, lower, start, found)
        elif form.spellings is not None:
            for number, end in form.spellings.find(lower, start):
                found.append((Written(ops.signed(number, slot.width)), end))
        if self.placeholders:
            end = self._placeholder(tokens, lower, start)
            if end > start:
                if form.sort == IMMEDIATE and tokens[start] == "%":
                    found.extend(_displaced(tokens, start, end))
                found.append((Placeholder("".join(tokens[start:end])), end))
                return found
        if form.sort == IMMEDIATE and start < len(tokens):
            if lower[start] in self.target.dialect.reserved and not self._any_name(
                form, tokens, start
            ):
                return found
            if start == 1 and tokens[1] == "(" and self.target.dialect.indirect_parentheses:
                return found
            try:
                self._number(slot, form, tokens, start, found)
            except FormulaError as failure:
                self.fickle = True
                self.complaint = str(failure)
                self.complaint_at = start
        return found

    def _any_name(self, form: Form, tokens: list[str], start: int) -> bool:
        """Whether a register's name is a symbol: as a destination, or after a mark such as `#`."""
        if self.level != LOOSE:
            return False
        return form.relative or (start > 0 and form.lead[-1:] == [tokens[start - 1]])

    def _number(
        self, slot: Slot, form: Form, tokens: list[str], start: int, found: list[tuple[Value, int]]
    ) -> None:
        formula = self.formulas.read(
            tokens, start, len(tokens), self._any_name(form, tokens, start), slot.negated
        )
        if formula is None:
            if form.floats and slot.width in _FLOAT_FORMATS:
                _fraction(tokens, start, slot.width, found)
            return
        end = self.formulas.end
        found.append((self._written(formula, slot.width, tokens, start, end), end))
        # The template may go on with a token that an expression would swallow.
        for stop in range(start + 1, min(end, start + 2 * _GLUED_TOKENS)):
            if tokens[stop] in slot.node.words or tokens[stop] in form.trail:
                formula = self.formulas.read(tokens, start, stop, False, slot.negated)
                if formula is not None and self.formulas.end == stop:
                    found.append((self._written(formula, slot.width, tokens, start, stop), stop))

    def _written(
        self, formula: Formula, width: int, tokens: list[str], start: int, end: int
    ) -> Written:
        value = written(formula, width)
        operator = value.operator
        if self.placeholders and operator is not None and formula.depth > int(bool(operator.name)):
            # Machine IR has no formulas, so the operator must carry the rest of the text.
            places = [at for at in range(start, end) if symbol_name(tokens[at]) == value.symbol]
            if len(formula.symbols()) != 1 or not places:
                raise FormulaError("an operand here may name only one symbol")
            before, after = join(tokens[start : places[0]]), join(tokens[places[0] + 1 : end])
            value.operator = Operator("", before, after)
            value.operator.value = formula_tree(formula, self.target.address_bits)
        return value

    def _register_list(
        self, group: RegisterClass, lower: list[str], start: int, found: list[tuple[Value, int]]
    ) -> None:
        places = {group.registers[bit].index: bit for bit in range(len(group.registers))}
        bits = 0
        while True:
            first = last = self.registers_at(lower, start)
            if first and _skip(["-"], lower, first[-1][1]) > 0:
                last = self.registers_at(lower, first[-1][1] + 1)
            if not last:
                return
            low, high = places.get(first[-1][0], -1), places.get(last[-1][0], -1)
            if not 0 <= low <= high:
                self.complaint = f"a list names registers of class '{group.name}', ranges upwards"
                self.complaint_at = start
                return
            bits |= (2 << high) - (1 << low)
            found.append((Written(bits), last[-1][1]))
            start = _skip([","], lower, last[-1][1])
            if start < 0:
                return

    def _placeholder(self, tokens: list[str], lower: list[str], start: int) -> int:
        """Where the placeholder at a position ends; no further on if there is none."""
        physical = self._registers.find(lower, start)
        end = physical[-1][1] if physical else self._name(tokens, lower, start)
        if end > start and _skip(["<", "-"], lower, end) > 0:
            second = self._registers.find(lower, end + 2)
            stop = second[-1][1] if second else self._name(tokens, lower, end + 2)
            if stop > end + 2:
                return stop
        return start if physical else end

    def _name(self, tokens: list[str], lower: list[str], start: int) -> int:
        if start >= len(tokens):
            return start
        if tokens[start][0] == "$" and len(tokens[start]) > 1:
            return start + 1
        if tokens[start] != "%" or start + 1 == len(tokens) or not is_word(tokens[start + 1]):
            return start
        if self.formulas.opens_operator(lower, start):
            return start
        typed = start + 3 < len(tokens) and tokens[start + 2] == ":"
        return start + 4 if typed and tokens[start + 3] in self._classes else start + 2


def _displaced(tokens: list[str], start: int, end: int) -> list[tuple[Value, int]]:
    """`%name+8`, as for a place within a frame slot."""
    if end + 1 < len(tokens) and tokens[end] in "+-" and tokens[end + 1].isdigit():
        return [(Placeholder("".join(tokens[start : end + 2])), end + 2)]
    return []


def _fraction(tokens: list[str], start: int, width: int, found: list[tuple[Value, int]]) -> None:
    end = start + (2 if tokens[start] == "-" else 1)
    if end <= len(tokens) and tokens[end - 1][0].isdigit():
        try:
            data = struct.pack(_FLOAT_FORMATS[width], float("".join(tokens[start:end])))
        except (ValueError, OverflowError):
            return
        found.append((Written(int.from_bytes(data, "little", signed=True)), end))


def _spans(
    slot: Slot, form: Form, tokens: list[str], lower: list[str], start: int
) -> list[tuple[Value, int]]:
    """Balanced runs of tokens, after which an alias's template can go on."""
    found: list[tuple[Value, int]] = []
    node = slot.node
    depth = 0
    if slot.variadic:
        found.append((Span([]), start))
    for position in range(start, len(tokens)):
        token = tokens[position]
        depth += 1 if token in "([{" else -1 if token in ")]}" else 0
        if depth < 0 or (
            depth == 0 and token == "," and "}" not in node.words and not slot.variadic
        ):
            break
        end = position + 1
        if depth == 0 and (end == len(tokens) or lower[end] in node.words or node.slots):
            found.append((Span(tokens[start:end]), end))
            if len(found) == _GLUED_TOKENS * (1 + slot.variadic):
                break
    return found


def _skip(wanted: list[str], lower: list[str], start: int) -> int:
    """The position after some tokens, or -1 if they are not there."""
    for token in wanted:
        if start >= len(lower) or lower[start] != token:
            return -1
        start += 1
    return start


def _ends_at(found: list[tuple[Value, int]], end: int) -> bool:
    for reading in found:
        if reading[1] == end:
            return True
    return False
