"""Find what is wrong with a description, and what it still lacks."""

from __future__ import annotations

from backend.target.support import obstacle
from backend.tools.check.abi import check_abi
from backend.tools.check.aliases import check_aliases
from backend.tools.check.encodings import check_fields, check_overlaps
from backend.tools.check.meanings import check_meanings
from backend.tools.check.report import Report, counted, some
from backend.tools.check.round_trip import check_round_trips
from isa import model
from isa.model import Target
from isa.source import Diagnostic, InputError


def lint(target: Target, against: list[str]) -> list[Diagnostic]:
    """Print what works, and return the errors and warnings. A stage that builds on an earlier
    one runs only if that found no error, so that no finding is a mere consequence."""
    report = Report(target)
    check_fields(report)
    check_overlaps(report)
    if not report.failed():
        check_round_trips(report)
    check_aliases(report)
    check_meanings(report)
    if against and not report.failed():
        from backend.tools.check.oracles import compare

        for tool in dict.fromkeys(against):
            compare(report, tool)
    check_abi(report)
    needs = ["`abi: auto`, or an `abi` with at least `stack`, `arguments` and `results`"]
    if obstacle(target):
        needs = [f"another machine: {obstacle(target)}"]
    elif target.abi is not None:
        needs = ["the errors below mended"] if report.failed() else _compiler_needs(report)
    _say_readiness(report, needs)
    return report.findings()


def _compiler_needs(report: Report) -> list[str]:
    from backend.driver.compiler import Compiler, load_target_info
    from backend.tools.check.coverage import check_coverage
    from backend.tools.check.idle_rules import check_selection_rules
    from backend.tools.check.selection import check_selection

    try:
        load_target_info(report.target, warn=False)  # `check` has its own report of the rules
        compiler = Compiler(report.target)
    except InputError as failure:
        report.adopt(failure)
        return ["the errors below mended"]
    needs = check_coverage(report, compiler)
    check_selection(report, compiler)
    check_selection_rules(report, compiler.target_info)
    return needs


def _say_readiness(report: Report, for_c: list[str]) -> None:
    target = report.target
    for_asm = [] if target.instructions else ["`registers`, and `instructions` with `bits`"]
    silent = [instr.family for instr in target.instructions if not instr.described]
    kinds = {statement.kind for instr in target.instructions for statement in instr.statements}
    for_run = list(for_asm)
    if silent:
        for_run.append(f"a `does` for {counted(len(set(silent)), 'instruction')}: {some(silent)}")
    if model.EXIT not in kinds and target.memory.exit is None:
        for_run.append("a way to stop: `does: exit(ra)`, or `memory: {exit: ADDRESS}`")
    for stage, needs in (("asm", for_asm), ("run", for_run), ("C", for_c)):
        for need in needs:
            report.say(stage, f"needs {need}")
        if not needs:
            report.say(stage, "has errors" if report.failed() else "ready")
