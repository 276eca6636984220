"""Make a register machine of cells, for a host that has an accumulator and little else.

A routine is one instruction of the host's, perhaps after one or two that put an address in a spare
register. Each such sequence is run on symbols, and kept for the goals that it is proved to meet.
The register machine's description is then written from the routines that were found.
"""

from __future__ import annotations

from typing import Final

from backend import solver
from backend.derive.lemmas import named
from backend.target.cell_machine import COMMUTATIVE, SMALL_NUMBERS, CellMachine
from isa.description.loader import build_target
from isa.expr import Expr, binary, const, invert, leaves, ops, resize, substitute, var, walk
from isa.model import JUMP, SET, STORE, Instruction, Register, Target
from isa.model.spaces import code_area
from isa.source import error

_LONGEST_PREFIX: Final = 2  # as in: name a cell, and then take the address that it holds
_TRIALS: Final = 8  # samples turn down nearly every wrong guess, without the solver
_FIRST_SYMBOL: Final = 900  # the number of the first VAR that is no operand
_OPERATIONS: Final = {
    "add": (ops.ADD, "+"), "sub": (ops.SUB, "-"), "and": (ops.AND, "&"), "or": (ops.OR, "|"),
    "xor": (ops.XOR, "^"), "mul": (ops.MUL, "*"),
}  # fmt: skip
_UNARY: Final = {"not": "~ra", "neg": "-ra", "half": "ra >> 1", "halfs": "signed(ra) >> 1"}
_TESTS: Final = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_NEEDED: Final = {
    "load": "load it from a cell",
    "save": "store it in a cell",
    "number": "put an address in it",
    "follow": "load it through a cell",
    "put": "store it through a cell",
    "add": "add a cell to it",
    "jump": "jump to a label",
    "jump.cell": "jump through a cell",
}
_ADDRESSING: Final = ("load", "save", "number", "jump", "if")  # these must take any symbol

_State = dict[Expr, Expr]  # of the registers that a prefix has written


class _Search:
    def __init__(self, host: Target, accumulator: Register) -> None:
        self.host = host
        self.word = word = host.word
        self.own = named(accumulator)
        # The routine's number, the cell that it names, and what that and the accumulator point to.
        self.x, self.cell, self.pointed, self.fetched = (
            var(_FIRST_SYMBOL + n, word) for n in range(4)
        )
        self.routines: dict[str, list[Instruction]] = {}
        self._verdicts: dict[tuple[Expr, Expr], bool] = {}
        self.values = self._value_goals()
        acc, zero = self.own, const(0, word)
        self.tests = {
            "eq": binary(ops.EQ, acc, zero), "ne": binary(ops.NE, acc, zero),
            "lt": binary(ops.SLT, acc, zero), "le": binary(ops.SLE, acc, zero),
            "gt": binary(ops.SLT, zero, acc), "ge": binary(ops.SLE, zero, acc),
        }  # fmt: skip

    def _value_goals(self) -> dict[str, Expr]:
        acc, word = self.own, self.word
        one, ones = const(1, word), const(-1, word)
        goals = {name: const(number, word) for number, name in SMALL_NUMBERS.items()}
        goals |= {"load": self.cell, "follow": self.pointed, "fetch": self.fetched}
        goals |= {"number": self.x, "inverse": binary(ops.XOR, self.x, ones)}
        goals |= {"not": binary(ops.XOR, acc, ones), "neg": binary(ops.SUB, const(0, word), acc)}
        goals |= {"next": binary(ops.ADD, acc, one), "previous": binary(ops.SUB, acc, one)}
        goals |= {"half": binary(ops.LSHR, acc, one), "halfs": binary(ops.ASHR, acc, one)}
        for name, (op, _) in _OPERATIONS.items():
            goals[name], goals[f"{name}.number"] = (
                binary(op, acc, self.cell),
                binary(op, acc, self.x),
            )
        return goals | {"sub.reverse": binary(ops.SUB, self.cell, acc)}

    def _is(self, expr: Expr, goal: Expr) -> bool:
        goal = resize(goal, expr.width)
        if expr == goal or set(leaves(expr)) != set(leaves(goal)):
            return expr == goal
        if (expr, goal) not in self._verdicts:
            likely = solver.try_values(expr, goal, trials=_TRIALS).status != solver.REFUTED
            proved = likely and solver.prove_equal(expr, goal).status == solver.PROVED
            self._verdicts[expr, goal] = proved
        return self._verdicts[expr, goal]

    def _evaluated(self, expr: Expr, state: _State) -> Expr:
        """With a symbol for each load whose address has one."""
        expr = substitute(expr, state)
        known = [(self.x, self.cell), (self.cell, self.pointed), (self.own, self.fetched)]
        for address, value in known if expr.loads else []:
            loads = [part for part in walk(expr) if part.op == ops.LOAD and part.width == self.word]
            named_loads = [one for one in loads if self._is_address(one.args[0], address)]
            expr = substitute(expr, dict.fromkeys(named_loads, value))
        return expr

    def _is_address(self, expr: Expr, goal: Expr) -> bool:
        return expr.width == self.host.mem.address and not expr.loads and self._is(expr, goal)

    def run(self) -> dict[str, list[Instruction]]:
        usable = sorted(filter(_is_usable, self.host.instructions), key=lambda one: one.size)
        level: list[tuple[list[Instruction], _State]] = [([], {})]
        seen: list[_State] = []
        for _ in range(_LONGEST_PREFIX + 1):
            longer = []
            for prefix, state in level:
                for desc in usable:
                    after = self._try([*prefix, desc], state)
                    if after and after not in seen:
                        seen.append(after)
                        longer.append(([*prefix, desc], after))
            level = longer
        return self.routines

    def _try(self, steps: list[Instruction], state: _State) -> _State | None:
        """Note what some steps do. Gives the state that they leave, if they can be a prefix."""
        desc = steps[-1]
        known = state | {
            var(one.index, one.width): resize(self.x, one.width) for one in desc.operands
        }
        mains = [s for s in desc.statements if s.kind != SET or s.dest == self.own]
        if len(mains) > 1:
            return None
        if mains:
            args = [self._evaluated(arg, known) for arg in mains[0].args]
            if not any(arg.loads for arg in args):
                for name in self._goals_met(mains[0].kind, args):
                    if name not in self.routines and self._has_room(name, steps):
                        self.routines[name] = steps
            return None
        after = state.copy()
        for statement in desc.statements:
            value = self._evaluated(statement.args[0], known)
            if statement.dest is None or value not in (self.x, self.cell, self.own):
                return None
            after[statement.dest] = value
        return after

    def _goals_met(self, kind: int, args: list[Expr]) -> list[str]:
        if kind == SET:
            return [name for name, goal in self.values.items() if self._is(args[0], goal)]
        if kind == STORE:
            one = const(1, self.word)
            stores = [("save", self.x, self.own), ("put", self.cell, self.own)]
            stores += [("increment", self.x, binary(ops.ADD, self.cell, one))]
            stores += [("decrement", self.x, binary(ops.SUB, self.cell, one))]
            whole = args[1].width == self.word
            return [
                name
                for name, address, value in (stores if whole else [])
                if self._is_address(args[0], address) and self._is(args[1], value)
            ]
        to = args[0]
        forks = [part for part in walk(to) if part.op == ops.SELECT]
        if not forks:
            jumps = {"jump": self.x, "jump.cell": self.cell}
            return [name for name, goal in jumps.items() if self._is(to, goal)]
        taken, following = forks[-1].args[0], Expr(ops.NEXT, to.width, [])
        yes, no = (substitute(to, {taken: const(truth, 1)}) for truth in (1, 0))
        if self._is(yes, following):
            taken, yes, no = invert(taken), no, yes
        if not self._is(no, following) or not self._is(yes, self.x):
            return []
        return [f"if.{name}" for name, test in self.tests.items() if self._is(taken, test)]

    def _has_room(self, name: str, steps: list[Instruction]) -> bool:
        """Whether its operands take all that it is given, unless that is a number to be tried."""
        host, operands = self.host, [one for step in steps for one in step.operands]
        if name in self.values and self.x in leaves(self.values[name]):
            if any(one.width < self.word for one in operands):
                return False  # the proof would be of its low bits alone
            if name != "number":
                return True
        areas = [code_area(host)] if name.startswith("if") or name in ("jump", "number") else []
        areas += [] if areas and name != "number" else [host.memory.areas["registers"]]
        ends = [end for area in areas for end in (area.start, area.start + area.size - 1)]
        symbolic = name.partition(".")[0] in _ADDRESSING and name != "jump.cell"
        return all(
            not kind.relative
            and kind.align == 1
            and kind.table is None
            and (kind.symbolic or not symbolic)
            and all(kind.fits(end, one.width) for end in ends)
            for one in operands
            for kind in one.kinds[-1:]
        )


def _is_usable(desc: Instruction) -> bool:
    plain = all(s.kind in (SET, STORE, JUMP) and s.guard is None for s in desc.statements)
    simple = len(desc.operands) <= 1 and not any(one.classes for one in desc.operands)
    return desc.selectable and plain and simple and not (desc.side_effects or desc.requirements)


def _makes_all_numbers(machine: CellMachine) -> bool:
    """An operand takes a range, so its ends tell."""
    half = 1 << machine.host.word - 1
    lower = all(machine.takes("number", number) for number in (0, half - 1))
    direct = all(machine.takes("number", number) for number in (-half, -1))
    return lower and (direct or all(machine.takes("inverse", number) for number in (0, half - 1)))


def _find_routines(host: Target) -> CellMachine:
    best, fewest = "no register is as wide as a word", len(_NEEDED) + 2
    for register in [one for one in host.registers if one.bits == host.word and not one.parts][
        ::-1
    ]:
        machine = CellMachine(host)
        machine.routines = _Search(host, register).run()
        missing = [what for name, what in _NEEDED.items() if name not in machine.routines]
        missing += [] if _makes_all_numbers(machine) else ["put any number in it"]
        if not missing:
            return machine
        if len(missing) < fewest:
            best = f"with {register.name} as the accumulator, there is no way to {missing[0]}"
            fewest = len(missing)
    raise error(host.where, f"cannot compile for '{host.name}': {best}")


def _instructions(routines: dict[str, list[Instruction]]) -> dict[str, tuple[str, str]]:
    """By name: the operands, and the meaning."""
    found = {
        "mov": ("rd ra", "rd = ra"),
        "li": ("rd n", "rd = n"),
        "ld": ("rd ra n", "rd = mem[ra + n]"),
        "st": ("rd ra n", "mem[ra + n] = rd"),
        "ld_at": ("rd n", "rd = mem[n]"),
        "st_at": ("rd n", "mem[n] = rd"),
        "jump": ("n", "pc = n"),
        "jump_cell": ("ra", "pc = ra"),
    }
    for name, (_, sign) in _OPERATIONS.items():
        if name in routines:
            found[name] = ("rd ra rb", f"rd = ra {sign} rb")
            if name in COMMUTATIVE:
                found[f"{name}_n"] = ("rd ra n", f"rd = ra {sign} n")
    found |= {
        name: ("rd ra", f"rd = {value}") for name, value in _UNARY.items() if name in routines
    }
    for name, sign in _TESTS.items():
        if f"if.{name}" in routines:
            found[f"if_{name}"] = ("ra n", f"pc = n if signed(ra) {sign} 0 else next")
    return found


def _description(machine: CellMachine) -> str:
    """Its encodings are never used, and only tell the instructions apart."""
    host, abi = machine.host, machine.host.abi
    assert abi is not None and abi.link is not None
    word, field = host.word, (len(host.cell_registers) - 1).bit_length()
    roles = {"stack": [abi.stack], "link": [abi.link], "arguments": abi.arguments}
    roles |= {"results": abi.results, "preserved": abi.preserved}
    lines = [
        "format: 1",
        f"word: {word}",
        f"endian: {'big' if host.big_endian else 'little'}",
        f"spaces: {{mem: {{unit: {word}}}}}",
        f"registers: {{cells: {' '.join(host.cell_registers)}}}",
        f"operands: {{number: {{signed: {word}}}}}",
        "abi:",
        *[f"  {role}: {' '.join(one.name for one in given)}" for role, given in roles.items()],
        "instructions:",
    ]
    for code, (name, (operands, does)) in enumerate(_instructions(machine.routines).items()):
        names = operands.split()
        types = ", ".join(f"{one}: {'number' if one == 'n' else 'cells'}" for one in names)
        registers = [one for one in names if one != "n"]
        fields = " ".join([*registers, "0" * (word - field * len(registers))])
        bits = f"{code:0{word}b} | {fields} | {'n' if 'n' in names else '0' * word}"
        lines.append(f'  "{name}": {{operands: {{{types}}}, bits: "{bits}", does: "{does}"}}')
    return "\n".join(lines) + "\n"


def register_machine(host: Target) -> tuple[Target, CellMachine]:
    machine = _find_routines(host)
    target = build_target(f"{host.name}.cells", _description(machine))[0]
    target.name, target.where, target.digest, target.host = host.name, host.where, host.digest, host
    target.memory, target.data_model = host.memory, host.data_model
    target.c_triple, target.c_turned, target.c_flags = host.c_triple, host.c_turned, host.c_flags
    target.c_borrowed, target.c_macros = host.c_borrowed, host.c_macros
    target.combines, target.expansions = host.combines, host.expansions
    assert target.abi is not None and host.abi is not None
    target.abi.where = host.abi.where
    return target, machine
