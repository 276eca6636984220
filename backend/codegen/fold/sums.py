"""Read a register as a sum of other registers and a constant, from what makes it."""

from __future__ import annotations

from backend import mir
from backend.codegen.fold.sites import Site, Sites
from backend.target.addressing import summands
from backend.target.moves import number_of
from isa.expr import Expr, binary, const, ops, resize, substitute, var
from isa.model import SET, Register, Value


class Sum:
    def __init__(self) -> None:
        self.registers: list[tuple[Register, int]] = []  # each with VAR, or how it is extended
        self.offset = 0
        self.slot = -1  # if the offset is into a slot of the frame
        self.reads: list[tuple[Site, Register]] = []  # physical registers, which must not change


def sum_in(sites: Sites, site: Site, register: Register) -> Sum | None:
    """`site` writes `register`."""
    instr, kind, found = site.instr, site.instr.desc.index, Sum()
    if kind == mir.ADDRESS:
        found.registers = [(sites.context.target_info.abi.stack, ops.VAR)]
        found.offset, found.slot = instr.immediate(1).value, instr.immediate(1).slot
        return found
    source = sites.origin(register)
    if source is not register and isinstance(source, Register):
        found.registers = [(source, ops.VAR)]
        return found
    reader = _Reader(sites, found)
    if kind == mir.GATHER:
        return (
            found
            if len(instr.ops) == 3 and reader.pair(instr.register(1), instr.register(2))
            else None
        )
    result = sites.moves.summary(instr.desc).result
    if result is None or register is not site.result() or instr.desc.reads:
        return None
    for term in summands(reader.results(site, {})[register]):
        if term.op == ops.CONST:
            found.offset += ops.signed(term.value, term.width)
        elif term.op == ops.VAR and term.value in reader.named:
            found.registers.append((reader.named[term.value], ops.VAR))
        else:
            return None
    return found if found.registers else None


class _Reader:
    """Gives what instructions compute, with a VAR for each register, by its index."""

    def __init__(self, sites: Sites, found: Sum) -> None:
        self.sites = sites
        self.found = found
        self.named: dict[int, Register] = {}

    def results(self, site: Site, known: dict[Register, Expr]) -> dict[Register, Expr]:
        instr, desc = site.instr, site.instr.desc
        bindings: dict[Expr, Expr] = {}
        for operand in desc.operands:
            if operand.index not in desc.defs or operand.index in desc.tied:
                value = instr.ops[mir.input_position(desc, operand.index)]
                bindings[var(operand.index, operand.width)] = self._input(
                    site, value, operand.width, known
                )
        for named in desc.reads:
            leaf = Expr(ops.REG, named.bits, [], named.index)
            bindings[leaf] = self._input(site, named, named.bits, known)
        found: dict[Register, Expr] = {}
        for statement in desc.statements:
            dest = statement.dest
            if statement.kind == SET and dest is not None:
                registers = self.sites.context.target.registers
                to = registers[dest.value] if dest.op == ops.REG else instr.register(dest.value)
                found[to] = substitute(statement.args[0], bindings)
        return found

    def _input(self, site: Site, value: Value, width: int, known: dict[Register, Expr]) -> Expr:
        if isinstance(value, Register) and value in known:
            return known[value]
        value = self.sites.origin(value)
        move, source = self.sites.writer(value), self.sites.known(value)
        if (
            move is not None
            and source is not None
            and self.sites.moves.may_forward(move.instr, source)
        ):
            site, value = move, source
        number = number_of(value)
        if number is not None:
            return const(number, width)
        if not isinstance(value, Register) or value.bits != width or value.pc_offset is not None:
            return var(-1, width)  # such as a symbol
        if value.virtual_class is None:
            self.found.reads.append((site, value))
        self.named[value.index] = value
        return var(value.index, width)

    def pair(self, low: Register, high: Register) -> bool:
        """Read two words that are an addition, and one with its carry."""
        sites = self.sites
        first, second = sites.writer(low), sites.writer(high)
        if first is None or second is None or first is second:
            return False
        if any(one.instr.desc.index < 0 or not one.instr.is_pure() for one in (first, second)):
            return False
        made = self.results(first, {})
        total = made[low]
        kept = {one: expr for one, expr in made.items() if sites.reaches(first, one, second)}
        terms = summands(self.results(second, kept)[high])
        if total.op != ops.ADD:
            return False
        carries = [resize(binary(ops.ULT, total, term), high.bits) for term in total.args]
        rest = [term for term in terms if term not in carries]
        if len(rest) != len(terms) - 1 or len(rest) > 2:
            return False
        rest += [const(0, high.bits)] * (2 - len(rest))
        for highs in (rest, rest[::-1]):
            self.found.registers, self.found.offset = [], 0
            if self._add(total.args[0], highs[0]) and self._add(total.args[1], highs[1]):
                return True
        return False

    def _add(self, low: Expr, high: Expr) -> bool:
        found = self.found
        if low.op == ops.CONST and high.op == ops.CONST:
            found.offset += ops.signed(high.value << low.width | low.value, 2 * low.width)
            return True
        if low.op != ops.VAR or low.value not in self.named:
            return False
        if high.op == ops.CONST and not high.value:
            found.registers.append((self.named[low.value], ops.ZEXT))
            return True
        if high.op != ops.VAR or high.value not in self.named:
            return False
        whole = self._tuple(self.named[low.value], self.named[high.value])
        if whole is not None:
            found.registers.append((whole, ops.VAR))
        return whole is not None

    def _tuple(self, low: Register, high: Register) -> Register | None:
        if low.virtual_class is not None:
            whole = self.sites.tuple_of([low, high])
            origin = None if whole is None else self.sites.origin(whole)
            return origin if isinstance(origin, Register) else whole
        registers = self.sites.context.target.registers
        return next((one for one in registers if one.parts == [low, high]), None)
