"""Turn operand types into the kinds of value that an operand may be, and their fields.

Requires the target's registers. Which relocation operators a kind takes, and whether it takes a
bare symbol, follow from its range.
"""

from __future__ import annotations

import copy
import re
from collections.abc import Callable
from typing import Final

from isa.description.bit_patterns import PatternReader
from isa.description.schema import OperatorSpec, TypeSpec, number
from isa.description.yaml_tree import Text, as_meant, reading, text_at
from isa.expr import Expr, evaluate, ops, var
from isa.expr.language import Scope, fixed, parse_expression
from isa.model import NEW_BY_DISTANCE, NEW_BY_REGISTER, Kind, Operand, Operator, Target
from isa.model.spaces import noun
from isa.source import error, suggest

MAX_TABLE: Final = 1 << 16
MAX_TABLE_WORK: Final = 1 << 22  # operations evaluated to fill all of a target's tables
MAX_KINDS: Final = 64
MAX_DEPTH: Final = 16
_BASES: Final = ("type", "signed", "unsigned", "magnitude", "range", "values", "registers", "any")
_LINKED_BITS: Final = 32


def around(template: Text) -> tuple[str, str]:
    """The text on either side of `$x`."""
    sides = [side.replace("\0", "$") for side in re.split(r"\$x\b", template.replace("$$", "\0"))]
    if len(sides) != 2 or not template.isprintable():
        raise error(template.where, "write $x once, where the value goes")
    return sides[0], sides[1]


class OperandTypes:
    """Builds each type when it is first used, so that their order in the file does not matter."""

    def __init__(
        self, target: Target, specs: dict[Text, TypeSpec], new_scope: Callable[[int], Scope]
    ) -> None:
        self.target = target
        self.specs: dict[str, TypeSpec] = {str(name): spec for name, spec in specs.items()}
        self.places = {str(name): name for name in specs}
        self.new_scope = new_scope
        self.classes = {group.name: group for group in target.classes}
        self._built: dict[tuple[str, int], Operand] = {}
        self._inline: dict[int, tuple[TypeSpec, Operand]] = {}
        self._widths: dict[tuple[str, int], int] = {}  # by name and depth
        self._usual_widths: dict[int, int] = {}
        self._work = 0
        # Where the word is at once every width, a larger number has always been cut to it.
        self.widens = target.word not in (16, 32, 64) or any(
            (space.unit, space.address) != (8, target.word) for space in (target.mem, target.code)
        )

    def add_operator(self, name: Text, spec: OperatorSpec) -> None:
        word = self.target.address_bits
        operator = Operator(str(name), *around(spec.asm))
        if not (operator.before + operator.after).strip():
            raise error(spec.asm.where, "an operator needs some text beside $x")
        scope = self.new_scope(word)
        scope.names["x"] = fixed(var(0, word, "x"))
        scope.names["pc"] = fixed(Expr(ops.PC, word, [], 0, "pc"))
        with reading(spec.value):
            operator.value = scope.value(parse_expression(spec.value), word)
        if spec.requires is not None:
            with reading(spec.requires):
                operator.condition = scope.value(parse_expression(spec.requires), word)
        if spec.partner is not None:
            earlier = {other.name: other for other in self.target.operators}
            operator.partner = earlier.get(spec.partner)
            if operator.partner is None:
                message = f"no operator '{spec.partner}' comes before this"
                raise error(spec.partner.where, message + suggest(spec.partner, earlier))
        if spec.unary is not None:
            if not re.fullmatch(r"[<>^=@*&|?#]", spec.unary):
                raise error(spec.unary.where, "expected one of < > ^ = @ * & | ? #, in quotes")
            operator.unary = str(spec.unary)
        operator.addend_bits = spec.addend or 0
        self.target.operators.append(operator)

    def operand(self, name: Text, index: int, spec: TypeSpec) -> Operand:
        """An operand of a type. Operands of one type share its kinds."""
        if id(spec) not in self._inline:
            width = self._width(spec, 0) or self._usual_width(spec)
            self._inline[id(spec)] = spec, self._build(name, spec, width)
        operand = copy.copy(self._inline[id(spec)][1])
        operand.name, operand.index = str(name), index
        return operand

    def named(self, name: Text) -> Operand:
        """An operand of the class or type of this name."""
        spec = TypeSpec.model_construct(type=name)
        return self._named(name, self._width(spec, 0) or self._usual_width(spec))

    def _usual_width(self, spec: TypeSpec) -> int:
        """The word, or the width of an address of code, or more if the range needs more."""
        target, parts = self.target, list(spec.any)
        if spec.type is not None:
            parts.append(self.specs[spec.type])
        if parts:
            known = self._usual_widths
            for part in parts:
                known[id(part)] = known.get(id(part)) or self._usual_width(part)
            return max(known[id(part)] for part in parts)
        if spec.relative is not None:
            return target.code.address
        if not self.widens:
            return target.word
        ends = [] if spec.range is None or spec.value is not None else _ends(spec.range)
        ends += [number(value) for value in spec.values] + list(spec.names.values())
        needed = [max(end, ~end).bit_length() + (end < 0) for end in ends]
        if spec.value is None:
            needed += [spec.signed or 0, spec.unsigned or 0, (spec.magnitude or -1) + 1]
        return max(target.word, spec.trailing or 0, *needed)

    def _width(self, spec: TypeSpec, depth: int) -> int:
        """The width that a type insists on, or 0. Also finds unknown names and cycles."""
        found = [self._width(choice, depth + 1) for choice in spec.any]
        name = None if spec.type is None else as_meant(spec.type, self.specs)
        if name is not None and name in self.classes:
            found.append(self.classes[name].bits)
        elif name is not None:
            if name not in self.specs:
                hint = suggest(name, [*self.classes, *self.specs])
                raise error(name.where, f"unknown register class or operand type '{name}'{hint}")
            if depth > MAX_DEPTH:
                raise error(name.where, f"the type '{name}' is defined by itself, or too deeply")
            if (name, depth) not in self._widths:
                self._widths[name, depth] = self._width(self.specs[name], depth + 1)
            found.append(self._widths[name, depth])
        return spec.width or max(found, default=0)

    def _named(self, name: Text, width: int) -> Operand:
        name = as_meant(name, self.specs)
        built = self._built.get((name, width))
        if built is not None:
            return built
        group = self.classes.get(name)
        if group is None:
            built = self._build(self.places[name], self.specs[name], width)
            built.kinds = [copy.copy(kind) for kind in built.kinds]
            for kind in built.kinds:
                kind.types = [*kind.types, str(name)]
        elif group.bits != width:
            raise error(name.where, f"'{name}' has {group.bits} bits, but this operand {width}")
        else:
            kind = Kind(group.name)
            kind.registers = group
            kind.field_bits = max(max(group.codes.values()).bit_length(), 1)
            built = _of_kinds([kind], width, kind.field_bits, 0)
        built.type_name = str(name)
        self._built[name, width] = built
        return built

    def _build(self, name: Text, spec: TypeSpec, width: int) -> Operand:
        given = [key for key in _BASES if getattr(spec, key)]
        if len(given) > 1:
            raise error(name.where, f"'{name}' has both `{given[0]}` and `{given[1]}`; choose one")
        if not given and not (spec.names or spec.trailing or spec.prefix):
            raise error(name.where, f"say what '{name}' is, with one of: {', '.join(_BASES)}")
        if spec.type is not None and spec.model_fields_set == {"type"}:
            return copy.copy(self._named(spec.type, width))
        if spec.type is not None or spec.any:
            for key in ("align", "relative", "value", "trailing", "prefix"):
                if getattr(spec, key) is not None:
                    raise error(name.where, f"`{key}` goes beside a range, not `{given[0]}`")
            parts = [self._build(name, choice, width) for choice in spec.any]
            parts += [self._named(spec.type, width)] if spec.type is not None else []
            kinds = [copy.copy(kind) for part in parts for kind in part.kinds]
            shift = parts[0].shift
        else:
            kinds = [self._immediate(name, spec, width)]
            parts, shift = [], kinds[0].align.bit_length() - 1
        if len(kinds) > MAX_KINDS:
            raise error(name.where, f"this passes the limit of {MAX_KINDS} alternatives")
        means = None if spec.means is None else self.formula(spec.means, "x", width)
        for kind in kinds:
            _adjust(kind, spec, width)
            kind.means = means or kind.means
        least = max(_highest_code(kind).bit_length() for kind in kinds)
        if spec.bits is not None and spec.bits < least:
            raise error(name.where, f"'{name}' needs {least} bits, not {spec.bits}")
        bits = spec.bits or max([least, *(part.field_bits for part in parts)])
        built = _of_kinds(kinds, width, bits, shift)
        built.type_name = str(spec.type or name)
        return built

    def _immediate(self, name: Text, spec: TypeSpec, width: int) -> Kind:
        kind = Kind(str(name))
        kind.align = 1 if spec.align is None else spec.align
        if kind.align.bit_count() != 1:
            raise error(name.where, "`align` must be a power of two")
        kind.relative, kind.bias = spec.relative is not None, spec.relative or 0
        ranged = spec.signed or spec.unsigned or spec.magnitude or spec.range
        if spec.registers is not None:
            group = kind.register_list = self.classes.get(spec.registers)
            if group is None:
                hint = suggest(spec.registers, self.classes)
                raise error(spec.registers.where, f"unknown class '{spec.registers}'{hint}")
            kind.field_bits = len(group.registers)
            kind.low, kind.high = 1, ops.mask(kind.field_bits)
            if kind.field_bits > width:
                raise error(name.where, f"a list of this class needs `width: {kind.field_bits}`")
        elif ranged or spec.trailing or spec.prefix:
            self._range(name, spec, kind, width)
            if spec.value is not None:
                self._compute(spec.value, kind, width)
            elif not kind.relative:
                # Where addresses take a pair of such words, a program still lies in the low 4 GB.
                linked = max(self.target.word, _LINKED_BITS)
                least = min(self.target.mem.address, self.target.code.address, linked)
                kind.symbolic = kind.align == 1 and kind.high - kind.low >= ops.mask(least)
                kind.operators = [o for o in self.target.operators if _takes(kind, o)]
        else:
            listed = {number(value): code for value, code in spec.values.items()}
            listed = listed or {value: value for value in spec.names.values()}
            if min(listed.values()) < 0:
                raise error(name.where, "an encoding cannot be negative")
            _tabulate(kind, [(value, code) for value, code in listed.items()], width)
            kind.field_bits = max(listed.values()).bit_length()
        if (kind.relative or kind.extra_bytes) and kind.table is not None:
            raise error(name.where, "`relative`, `trailing` and `prefix` need a plain range")
        return kind

    def _range(self, name: Text, spec: TypeSpec, kind: Kind, width: int) -> None:
        whole = min(spec.trailing or width, width)
        if spec.signed:
            low, high = -(1 << spec.signed - 1), ops.mask(spec.signed - 1)
        elif spec.unsigned:
            low, high = 0, ops.mask(spec.unsigned)
        elif spec.magnitude:
            low, high = -ops.mask(spec.magnitude), ops.mask(spec.magnitude)
        elif spec.range is not None:
            low, high = _ends(spec.range)
        else:
            low, high = -(1 << whole - 1), ops.mask(whole - 1)
        kind.low, kind.high = low + -low % kind.align, high - high % kind.align
        if kind.low > kind.high:
            raise error(name.where, f"no value is in the range of '{name}'")
        low, high = kind.low // kind.align, kind.high // kind.align
        kind.magnitude = bool(spec.magnitude)
        natural = high.bit_length() if low >= 0 else max(high, ~low).bit_length() + 1
        kind.field_bits = natural if kind.magnitude else spec.bits or natural
        if spec.trailing:
            code = self.target.code
            if spec.trailing % code.unit or spec.prefix or spec.magnitude:
                message = f"`trailing` is whole {noun(code)}s that hold a plain number"
                raise error(name.where, message)
            kind.field_bits = spec.trailing
            kind.extra_bytes = spec.trailing // code.unit * code.cell_bytes
        if spec.prefix is not None:
            self._prefix(spec.prefix, kind, natural)
        elif (high - low) >> kind.field_bits:
            raise error(name.where, f"the range of '{name}' does not fit {kind.field_bits} bits")

    def _prefix(self, line: Text, kind: Kind, bits: int) -> None:
        whole = Operand("x")
        whole.field_bits = bits
        reader = PatternReader([whole], lambda name: None, [])
        reader.owner, reader.space = "the prefix", self.target.code
        kind.prefix = reader.read(line)
        held = 0
        for piece in kind.prefix.pieces:
            held |= ops.mask(piece.count) << piece.low
        kind.field_bits = bits - held.bit_count()
        kind.extra_bytes = kind.prefix.size
        if kind.align != 1 or held | ops.mask(kind.field_bits) != ops.mask(bits):
            raise error(line.where, f"a prefix holds the top bits of x, from x[{bits - 1}] down")

    def formula(self, text: Text, variable: str, width: int) -> Expr:
        scope = self.new_scope(width)
        scope.names[variable] = fixed(var(0, width, variable))
        with reading(text):
            return scope.value(parse_expression(text), width)

    def _compute(self, text: Text, kind: Kind, width: int) -> None:
        if kind.high - kind.low >= MAX_TABLE * kind.align or kind.magnitude:
            raise error(text.where, f"`value` needs a plain range of at most {MAX_TABLE} numbers")
        field, value = var(0, width), self.formula(text, "field", width)
        fields = range(kind.low, kind.high + 1, kind.align)
        self._work += len(fields) * value.size
        if self._work > MAX_TABLE_WORK:
            raise error(text.where, f"computed values pass the limit of {MAX_TABLE_WORK} steps")
        whole, encoded = ops.mask(width), ops.mask(kind.field_bits)
        pairs = [(evaluate(value, {field: i & whole}), i // kind.align & encoded) for i in fields]
        _tabulate(kind, pairs, width)
        kind.align = 1


def _ends(text: Text) -> list[int]:
    first, dots, last = text.partition("..")
    if not dots:
        raise error(text.where, "write a range as low..high")
    return [number(text_at(end, text.where)) for end in (first, last)]


def _tabulate(kind: Kind, pairs: list[tuple[int, int]], width: int) -> None:
    """Of several encodings of one value, the first is the one that is written."""
    kind.table = {}
    for value, code in pairs:
        kind.table.setdefault(value & ops.mask(width), code)
        kind.meanings.setdefault(code, value & ops.mask(width))
    values = [ops.signed(value, width) for value in kind.table]
    kind.low, kind.high = min(values), max(values)


def _adjust(kind: Kind, spec: TypeSpec, width: int) -> None:
    """Apply the keys that may stand beside any type."""
    kind.code += spec.code
    kind.hexadecimal |= spec.hex
    kind.shared |= spec.shared
    if spec.new:
        kind.new = NEW_BY_DISTANCE if spec.new == "distance" else NEW_BY_REGISTER
    if spec.asm is not None:
        before, after = around(spec.asm)
        kind.before, kind.after = before + kind.before, kind.after + after
    names = {str(name): value for name, value in spec.names.items() if kind.fits(value, width)}
    kind.spellings = kind.spellings | {k: value & ops.mask(width) for k, value in names.items()}


def _highest_code(kind: Kind) -> int:
    if kind.registers is not None:
        return kind.code + max(kind.registers.codes.values())
    if kind.table is not None:
        return kind.code + max(kind.meanings)
    if kind.extra_bytes:
        return kind.code + (0 if kind.prefix is None else ops.mask(kind.field_bits))
    top = ops.mask(kind.field_bits)
    return kind.code + (top if kind.low < 0 else min(top, kind.high // kind.align))


def _of_kinds(kinds: list[Kind], width: int, field_bits: int, shift: int) -> Operand:
    operand = Operand("", 0, width)
    operand.kinds, operand.field_bits, operand.shift = kinds, field_bits, shift
    operand.classes = [kind.registers for kind in kinds if kind.registers is not None]
    operand.immediate = len(operand.classes) < len(kinds)
    return operand


def _takes(kind: Kind, operator: Operator) -> bool:
    assert operator.value is not None
    low, high = _bounds(operator.value)
    return kind.symbolic or (kind.align == 1 and kind.low <= low and high <= kind.high)


def _bounds(value: Expr) -> tuple[int, int]:
    """A range that holds every value of an expression, modulo its width."""
    if value.op == ops.SEXT:
        half = 1 << value.args[0].width - 1
        return -half, half - 1
    if value.op == ops.ASHR and value.args[1].op == ops.CONST:
        half = 1 << max(value.width - 1 - value.args[1].value, 0)
        return -half, half - 1
    if value.op == ops.ADD and value.args[1].op == ops.CONST:
        low, high = _bounds(value.args[0])
        offset = ops.signed(value.args[1].value, value.width)
        return low + offset, high + offset
    return 0, _ceiling(value)


def _ceiling(value: Expr) -> int:
    if value.op == ops.CONST:
        return value.value
    if value.op in (ops.ZEXT, ops.TRUNC, ops.AND):
        return min(ops.mask(value.width), *map(_ceiling, value.args))
    if value.op == ops.LSHR and value.args[1].op == ops.CONST:
        return _ceiling(value.args[0]) >> value.args[1].value
    return ops.mask(value.width)
