"""The coverage table: how the compiler does each thing that C needs, or what would let it."""

from __future__ import annotations

import re

from backend import ir
from backend.derive.tables import shape
from backend.driver.compiler import Compiler
from backend.frontend import clang
from backend.select import plan
from backend.target.instr_info import InstrInfo
from backend.target.pattern import UNIT
from backend.target.sequences import LOAD, STORE, SUM, Goal, constant_goal
from backend.target.target_info import DIRECT, HELPER, TargetInfo, Transfer
from backend.tools.check import probes
from backend.tools.check.probes import Probe
from backend.tools.check.report import Report, counted, some
from backend.tools.check.trial import Outcome, Trial
from isa import model
from isa.expr import ops
from isa.model import Immediate
from isa.sim.simulator import Fault
from isa.source import InputError

NATIVE, EXPANDED, BY_HELPER, IMPOSSIBLE = "native", "expanded", "helper", "impossible"
_FLOATS = (ops.FADD, ops.FSUB, ops.FMUL, ops.FDIV, ops.FLT, ops.SITOF, ops.FTOSI)
# What most else is built from, so what to ask for first.
_BASIC = ("add", "and", "lshr", "branch.ne", "branch.ult")

_SUGGESTED_PIECE = 16  # bits of a constant that one more instruction might add


class Row:
    def __init__(
        self, name: str, status: str, detail: str = "", cost: int = 1, lack: str = ""
    ) -> None:
        self.name = name
        self.status = status
        self.detail = detail  # the instructions, the helper, or what to add
        self.cost = cost
        self.lack = lack  # the goal that the search could not meet


def _row(name: str, instructions: list[str], does: str) -> Row:
    if not instructions:
        return Row(name, IMPOSSIBLE, f'does: "{does}"')
    status = NATIVE if len(instructions) == 1 else EXPANDED
    return Row(name, status, " ".join(dict.fromkeys(instructions)), len(instructions))


def _goal_row(instr_info: InstrInfo, name: str, goals: list[Goal], does: str) -> Row:
    """A row for goals that must all be met. It shows the first one's instructions."""
    found = []
    for goal in goals:
        spent = (
            0
            if goal.base is instr_info.target_info.abi.stack
            else instr_info.effects.mask(goal.base)
        )
        instrs = instr_info.sequences.find(goal, instr_info.all_but(goal) | spent)
        if instrs is None:
            return Row(name, IMPOSSIBLE, f'does: "{does}"', lack=f"a way to {goal.describe()}")
        found.append(instrs)
    return _row(name, [instr.desc.family for instr in found[0]] or [""], does)


def _families(transfers: list[Transfer | None]) -> list[str]:
    return [one.step.desc.family for one in transfers[:1] if one is not None]


def _essential_rows(instr_info: InstrInfo) -> list[Row]:
    """What every function needs, and so must be known without compiling one."""
    target_info = instr_info.target_info
    abi, word, link = target_info.abi, target_info.target.word, target_info.abi.link
    stack, size, first = abi.stack.name, target_info.target.cells(word), abi.results[0]
    others = [r for r in target_info.word_class().registers if r not in [*abi.reserved, first]]
    pointer = target_info.data[abi.stack.bits].registers[0] if abi.stack.bits > word else first
    number = Immediate(0x5A3C96E15A3C691E & ops.mask(word - 1))
    wide = (
        f"rd = rd << {_SUGGESTED_PIECE} | imm"
        if word > _SUGGESTED_PIECE and target_info.seeds
        else "rd = imm"
    )
    rows = [
        _goal_row(instr_info, "move", [Goal(SUM, first, (others or [first])[-1])], "rd = ra"),
        _goal_row(instr_info, "constant", [constant_goal(first, number)], wide),
        _goal_row(instr_info, "address", [constant_goal(pointer, Immediate(0, probes.CELL))], wide),
    ]
    saves = f"mem{word}[{stack} - {size}] = next; {stack} = {stack} - {size}"
    back = f"pc = mem{word}[{stack}]; {stack} = {stack} + {size}"
    if link is not None:
        saves, back = "LINK = next", "pc = LINK"
    through = _families([target_info.indirect_call])
    address = [] if rows[-1].status == IMPOSSIBLE else [rows[-1].detail]
    call = _families([*target_info.calls]) or (through and address + through)
    rows += [
        _row("jump", _families([*target_info.jumps]), "pc = to"),
        _row("call", call, f"{saves}; pc = to"),
        _row("call.pointer", through, f"{saves}; pc = ra"),
        _row("return", _families([target_info.returns]), back),
    ]
    if target_info.scalar is not None and not target_info.spillable[target_info.word_class().index]:
        return [*rows, _row("stack", [], "rd = ra + imm")]
    top, room = abi.stack_offset(0, size), abi.stack_growth(abi.stack_align)
    moving = [Goal(SUM, abi.stack, abi.stack, amount) for amount in (room, -room)]
    moving += [
        Goal(SUM, pointer, abi.stack, top),
        constant_goal(abi.stack, Immediate(0, probes.CELL)),
    ]
    rows.append(_goal_row(instr_info, "stack", moving[: 4 if address else 3], "rd = ra + imm"))
    rows.append(
        _goal_row(instr_info, "spill", [Goal(STORE, first, abi.stack, top)], f"mem{word}[ra] = rb")
    )
    rows.append(
        _goal_row(instr_info, "reload", [Goal(LOAD, first, abi.stack, top)], f"rd = mem{word}[ra]")
    )
    if link is not None and IMPOSSIBLE not in (rows[-1].status, rows[-2].status):
        for name, kind, does in (
            ("link.save", STORE, "rd = LINK"),
            ("link.restore", LOAD, "LINK = ra"),
        ):
            goal = Goal(kind, link, abi.stack, top)
            found = instr_info.sequences.find(
                goal, instr_info.all_but(goal) | instr_info.effects.mask(link)
            )
            rows.append(_row(name, [instr.desc.family for instr in found or []], does))
            rows[-1].lack = f"a way to {name[5:]} the return address in {link.name}"
    return rows


def _console_rows(target_info: TargetInfo) -> list[Row]:
    memory, rows = target_info.target.memory, []
    for name, kinds, address, does in (
        ("exit", [model.EXIT], memory.exit, "exit(ra)"),
        ("output", [model.WRITE, model.PUTCHAR], memory.output, "putchar(ra)"),
        ("input", [model.READ, model.GETCHAR], memory.input, "rd = getchar()"),
    ):
        rows.append(Row(name, NATIVE))
        if address is None and target_info.services.keys().isdisjoint(kinds):
            rows[-1] = Row(name, IMPOSSIBLE, f'does: "{does}"  or  memory: {{{name}: ADDRESS}}')
    return rows


def _probe_row(target_info: TargetInfo, probe: Probe, outcome: Outcome | None) -> Row | None:
    """With no `outcome`, nothing can be compiled yet, and only the selector's tables can tell."""
    word, lacking = target_info.target.word, _row(probe.name, [], probe.does)
    sizes = {f"load{word}": target_info.costs.loads, f"store{word}": target_info.costs.stores}
    if probe.name in sizes:  # saving a register takes one instruction
        return Row(probe.name, NATIVE) if word in sizes[probe.name] else lacking
    if outcome is not None and outcome.refusal:
        return lacking
    if outcome is not None and outcome.helpers:
        return Row(probe.name, BY_HELPER, " ".join(dict.fromkeys(outcome.helpers)))
    if probe.op < 0:
        if outcome is None:
            return None
        return _row(probe.name, outcome.instructions or [""], probe.does)
    result = 0 if probe.use == ir.BRANCH else word
    found = target_info.plans.get(shape(probe.op, word, probe.use, result), plan.NONE)
    if outcome is None and found.cost >= plan.IMPOSSIBLE:
        return lacking
    if found.how == DIRECT and found.cost < plan.IMPOSSIBLE:
        return Row(probe.name, NATIVE)
    if outcome is None:
        if found.how == HELPER:
            return Row(probe.name, BY_HELPER, found.name)
        return Row(probe.name, EXPANDED, found.name, max(found.cost // UNIT, 1))
    names = outcome.instructions
    if probe.use == ir.BRANCH:
        stores = {instr.family for instr in target_info.target.instructions if instr.stores}
        names = names[: max((n for n, name in enumerate(names) if name in stores), default=None)]
    return _row(probe.name, names, probe.does) if names else Row(probe.name, NATIVE)


def _advice(target_info: TargetInfo, does: str) -> str:
    """With operands whose names are no register's."""
    if not target_info.target.register_names.keys().isdisjoint(["ra", "rb", "rc"]):
        does = re.sub(r"\br([abc])\b", lambda found: f"rs{'abc'.index(found[1]) + 1}", does)
    return does.replace("LINK", target_info.abi.link.name) if target_info.abi.link else does


def _print(report: Report, rows: list[Row]) -> None:
    for status in (NATIVE, EXPANDED, BY_HELPER, IMPOSSIBLE):
        chosen = [row for row in rows if row.status == status]
        together = [row.name for row in chosen if status == NATIVE or not row.detail]
        for row in chosen:
            if row.name not in together:
                cost = f"{row.cost:3} " if status == EXPANDED else ""
                print(f"{status:10} {row.name:12} {cost}{row.detail}")
        while together:
            count = next(n for n in range(len(together), 0, -1) if len(" ".join(together[:n])) < 90)
            report.say(status, " ".join(together[:count]))
            del together[:count]


def check_coverage(report: Report, compiler: Compiler) -> list[str]:
    """Print the table, and return what C still needs."""
    target_info, word = compiler.target_info, compiler.target.word
    rows = _essential_rows(compiler.context.instr_info)
    essential = [row.name for row in rows]
    ram = compiler.target.memory.size * compiler.target.mem.cell_bytes
    listed = probes.memory_probes(word) + probes.operation_probes(word)
    listed += probes.branch_probes(ir.BRANCH)
    trial, image, notes = None, None, list[str]()
    lacking = {row.name for row in rows if row.status == IMPOSSIBLE}
    if lacking.isdisjoint(["move", "constant", "jump", "return", "spill", "reload"]):
        trial = Trial(compiler, listed + probes.further_probes(word, ram))
        try:
            if lacking <= {"call.pointer"} and target_info.target.lanes is None:
                clang.find_clang()  # without the library, no helper is at fault
                image = trial.link()
        except InputError as failure:
            notes.append(f"the C library, but {failure.diagnostics[0].message}")
    for probe in listed:
        # A probe's arguments are divergent and its pointers words, which lanes may not allow.
        unfit = target_info.target.lanes is not None and probe.op < 0
        unfit |= target_info.scalar is not None and not target_info.masks and probe.use == ir.BRANCH
        row = _probe_row(target_info, probe, trial.outcomes[probe] if trial and not unfit else None)
        rows += [row] if row else []
    for op in _FLOATS:
        rows.append(Row(ops.NAMES[op], NATIVE if target_info.costs.native(op, 32) else BY_HELPER))
    rows += _console_rows(target_info)
    for row in rows:
        row.detail = _advice(target_info, row.detail) if row.status == IMPOSSIBLE else row.detail
    _print(report, rows)
    if target_info.target.lanes is not None:
        return ["a machine without lanes for `main`; here kernels and functions compile"]
    needs = _needs(rows, essential, word) + notes
    if trial is not None and image is not None:
        mistakes = trial.mistakes(image)
        for probe, mistake in mistakes.items():
            _report_mistake(report, probe, trial.outcomes[probe], mistake)
        if not mistakes:
            runs = counted(trial.runs, "run")
            report.say("compiled", f"{runs} of these operations agree with the IR's meaning")
        refused = [(p, o.refusal) for p, o in trial.outcomes.items() if o.refusal]
        if not needs and refused:
            needs = [f"more to compile {refused[0][0].name}: {refused[0][1]}"]
        if not needs and not mistakes:
            needs = _greet(report, trial)
    if needs and not report.is_shipped(target_info.target.where):
        report.add(
            target_info.target.where, f"some C cannot run yet: it needs {needs[0]}", "warning"
        )
    return needs


def _needs(rows: list[Row], essential: list[str], word: int) -> list[str]:
    """The impossible rows, less those that are likely to follow from the others."""
    lacking = [row for row in rows if row.status == IMPOSSIBLE and row.name != "input"]
    always = essential + [f"load{word}", f"store{word}", "exit", "output"]
    first = [row for row in lacking if row.name in always]
    rest = [row for name in _BASIC for row in lacking if row.name == name]
    if not rest and not first:
        rest = lacking
    names = [row.name for row in first]
    if any(name.partition(".")[0] in ("constant", "link") for name in names):
        rest = []  # without those, nothing can be told of the others
    if f"load{word}" in names or f"store{word}" in names:
        first = [row for row in first if row.name not in ("spill", "reload")]
    return [
        f"an instruction for '{row.name}', such as  {row.detail}"
        + (f"  ({row.lack})" if row.lack else "")
        for row in first + rest[:1]
    ]


def _report_mistake(report: Report, probe: Probe, outcome: Outcome, mistake: str) -> None:
    used = [i for i in report.target.instructions if i.family in outcome.instructions]
    own = [instr for instr in used if not report.is_shipped(instr.where)]
    message = (
        f"'{probe.name}', compiled to {some(outcome.instructions + outcome.helpers)}, {mistake}"
    )
    report.add((own + used)[0].where if used else report.target.where, message)


def _greet(report: Report, trial: Trial) -> list[str]:
    try:
        result = trial.greet()
    except InputError as failure:
        return [f"more to compile its start-up code: {failure.diagnostics[0].message}"]
    except Fault as fault:
        report.add(report.target.where, f"a program that only prints and exits stops: {fault}")
        return []
    if result != (b"ok\n", 42):
        message = f"a program that prints 'ok' and exits with 42 gave {result[0]!r} and {result[1]}"
        report.add(report.target.where, message)
    return []
