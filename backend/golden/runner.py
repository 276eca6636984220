"""Run one golden test. Its commands run in this process, in the test's own folder."""

from __future__ import annotations

import contextlib
import io
import json
import os
import re
import sys
import tempfile
from dataclasses import dataclass, field

from backend import cli
from backend.golden import blocks, changes, filecheck
from backend.golden.case import Case, Exec, Run, read_case
from backend.golden.update import rewrite
from isa import ops
from isa.source import Diagnostic, InputError, Location, error, read_bytes, write_whole
from isa.targets import load_target

MAX_STEPS = 20_000_000  # of an EXEC line
ORDERS = {
    "topological": ["--set", "combine.order=topological"],
    "lifo": ["--set", "combine.order=lifo"],
    **{
        f"random {seed}": ["--set", "combine.order=random", "--set", f"combine.seed={seed}"]
        for seed in (1, 2)
    },
}

_SHOWN_LINES = 30
_ONLY_PRINTING = ("-o", "--stats", "--print-after", "--format")  # each takes a value


@dataclass
class Result:
    path: str
    failures: list[str] = field(default_factory=list)
    changes: list[changes.Change] = field(default_factory=list)
    updated: bool = False
    costs: dict[str, dict[str, int]] = field(default_factory=dict)  # by function, then order
    counters: dict[str, dict[str, int]] = field(default_factory=dict)  # by order

    def passed(self) -> bool:
        return not self.failures and (self.updated or not self.changes)


@dataclass
class _Outcome:
    status: int
    stdout: str
    stderr: str


def run_test(path: str, update: bool = False, orders: bool = False) -> Result:
    result = Result(path)
    try:
        case = read_case(path)
        with tempfile.TemporaryDirectory(prefix="isaforge-test-") as scratch:
            runner = _Runner(case, result, scratch)
            if orders:
                runner.try_orders()
            else:
                runner.test(update)
    except InputError as failure:
        result.failures += map(str, failure.diagnostics)
    return result


def _stream() -> tuple[io.TextIOWrapper, io.BytesIO]:
    data = io.BytesIO()
    return io.TextIOWrapper(data, "utf-8", "backslashreplace", "\n", write_through=True), data


def _quoted(text: str) -> str:
    lines = text.rstrip().split("\n") if text.strip() else []
    more = ["..."] if len(lines) > _SHOWN_LINES else []
    return "".join(f"\n  | {line}" for line in lines[:_SHOWN_LINES] + more)


class _Runner:
    def __init__(self, case: Case, result: Result, scratch: str) -> None:
        self.case = case
        self.result = result
        self.scratch = scratch
        self.folder, name = os.path.split(os.path.abspath(case.path))
        name = f"./{name}" if name.startswith("-") else name
        self.values = {"%s": name, "%S": ".", "%t": os.path.join(scratch, "t"), "%%": "%"}

    def test(self, update: bool) -> None:
        self._check_prefixes()
        outputs = [(run, self._output(run, [])) for run in self.case.runs]
        self._execute(self.case.runs, [])
        outputs = [(run, output) for run, output in outputs if run.options is not None]
        if update:
            self._update(outputs)
            return
        for run, output in outputs:
            found, failures = self._judge(run, output, self.case.lines)
            self.result.changes += found
            self.result.failures += map(str, failures)

    def try_orders(self) -> None:
        """Compile in each order of the combiner's worklist. Only EXEC lines are checked."""
        runs = [run for run in self.case.runs if run.command == "compile" and not run.negated]
        stats = os.path.join(self.scratch, "stats.json")
        for order, settings in ORDERS.items() if runs else ():
            totals = self.result.counters.setdefault(order, {})
            for run in runs:
                output = self._output(run, [*settings, "--stats", stats, "-o", "-"])
                for name, count in json.loads(read_bytes(stats)).items():
                    totals[name] = totals.get(name, 0) + count
                for block in blocks.split(output, False):
                    costs = self.result.costs.setdefault(f"{run.where}: {block.name}", {})
                    costs[order] = len(changes.instructions(block))
            self._execute(runs, settings)

    def _check_prefixes(self) -> None:
        if "CHECK" not in self.case.prefixes:
            prefixes = [*self.case.prefixes, "CHECK"]
            for check in filecheck.read_checks(self.case.lines, self.case.path, prefixes):
                if check.prefix == "CHECK":
                    raise error(check.where, "no RUN line gives CHECK lines to FileCheck")

    def _substituted(self, word: str) -> str:
        return re.sub("%[sSt%]", lambda found: self.values[found[0]], word)

    def _invoke(self, arguments: list[str], merged: bool = False) -> _Outcome:
        (out, printed), (err, complained) = _stream(), _stream()
        saved = sys.stdin, sys.stdout, sys.stderr
        sys.stdin, sys.stdout, sys.stderr = _stream()[0], out, out if merged else err
        try:
            with contextlib.chdir(self.folder):
                status = cli.main([self._substituted(word) for word in arguments])
        finally:
            sys.stdin, sys.stdout, sys.stderr = saved
        texts = [data.getvalue().decode(errors="replace") for data in (printed, complained)]
        if status == 130 and not texts[1] and arguments[0] != "run":
            raise KeyboardInterrupt
        return _Outcome(status, texts[0], texts[1])

    def _output(self, run: Run, more: list[str]) -> str:
        outcome = self._invoke([*run.arguments, *more], run.merged)
        said = outcome.stdout if run.merged else outcome.stderr
        if "isaforge: internal error" in said:
            message = "the command crashed"
        elif run.negated and not outcome.status:
            message = "the command succeeded, but 'not' says that it must fail"
        elif outcome.status and not run.negated:
            message = f"the command exited with status {outcome.status}"
        elif run.negated and run.options and not run.options.allow_empty and not outcome.stdout:
            message = "the command printed nothing on stdout; put 2>&1 before the '|'"
        else:
            return outcome.stdout
        raise error(Location(run.where.file, run.where.line, 1, " "), message + _quoted(said))

    def _execute(self, runs: list[Run], more: list[str]) -> None:
        """Try each EXEC line on the code of each run."""
        programs: dict[tuple[str, ...], None] = {}
        for number, run in enumerate(runs if self.case.execs else []):
            if run.negated or run.command not in ("compile", "build", "opt", "asm"):
                continue
            if run.command == "asm":
                programs["-t", run.target, "%s"] = None
            elif run.command == "opt":
                path = os.path.join(self.scratch, f"{number}.mir")
                self._output(run, ["-o", path.replace("%", "%%")])
                programs["-t", run.target, path.replace("%", "%%")] = None
            else:
                programs[(*_compile_arguments(run.arguments[1:]), *more)] = None
        if self.case.execs and not programs:
            message = "EXEC needs a RUN line of compile, build, opt or asm, to name the target"
            raise error(self.case.execs[0].where, message)
        for program in programs:
            for call in self.case.execs:
                message = self._call(call, list(program))
                if message:
                    target = Run(call.where, ["run", *program]).target
                    self.result.failures.append(
                        str(Diagnostic(call.where, f"on {target}, {message}"))
                    )

    def _call(self, call: Exec, program: list[str]) -> str:
        """What is wrong with a call, if anything is."""
        stats = os.path.join(self.scratch, "call.json")
        arguments = ["run", *program, f"--call={call.function.replace('%', '%%')}"]
        arguments += [f"--arg={value}" for value in call.arguments]
        outcome = self._invoke([*arguments, "--max-steps", str(MAX_STEPS), "--stats", stats])
        if outcome.status == 130 and not outcome.stderr:
            raise KeyboardInterrupt
        if outcome.status:
            return f"the call failed with status {outcome.status}{_quoted(outcome.stderr)}"
        counters = json.loads(read_bytes(stats))
        width = counters.get("run.result_bits")
        if width is None:
            return f"'{call.function}' returned no value"
        value = counters["run.result"]
        if not -(1 << width >> 1) <= call.expected < 1 << width:
            return f"{call.expected} does not fit in the result's {width} bits"
        if value == call.expected & ops.mask(width):
            return ""
        shown = ops.signed(value, width) if call.expected < 0 else value
        return f"'{call.function}' returned {shown} ({value:#x}), not {call.expected}"

    def _checks(self, run: Run, lines: list[str]) -> list[filecheck.Check]:
        checks = filecheck.read_checks(lines, self.case.path, self.case.prefixes)
        return [check for check in checks if check.prefix in run.prefixes]

    def _judge(
        self, run: Run, output: str, lines: list[str]
    ) -> tuple[list[changes.Change], list[Diagnostic]]:
        """The recorded blocks that have changed, and whatever else does not match."""
        assert run.options is not None
        checks, listing = self._checks(run, lines), run.command == "asm"
        failures = filecheck.match(checks, output, run.options, run.where)
        actual: dict[str, list[blocks.Block]] = {}
        for block in blocks.split(output, listing):
            actual.setdefault(block.name, []).append(block)
        found = []
        for old in blocks.recorded(checks):
            if not actual.get(old.name):
                if not failures:
                    failures.append(Diagnostic(old.where, f"the output has no '{old.name}:'"))
                continue
            new = actual[old.name].pop(0)
            if new.lines != old.lines:
                found.append(changes.compare(old, new, run.target, self._registers(run), listing))
                span = range(old.where.line, old.where.line + len(old.lines) + 1)
                failures = [failure for failure in failures if failure.where.line not in span]
        return found, failures

    def _registers(self, run: Run) -> set[str]:
        with contextlib.chdir(self.folder):
            return set(
                load_target(self._substituted(run.target)).register_names if run.target else ()
            )

    def _update(self, outputs: list[tuple[Run, str]]) -> None:
        """Rewrite all checks but those written by hand that hold. Wrong code is never recorded."""
        if self.result.failures:
            self.result.failures.append(f"{self.case.path}: note: not updated, since EXEC fails")
            return
        stale: dict[str, None] = {}
        found = []
        for run, output in outputs:
            try:
                changed, failures = self._judge(run, output, self.case.lines)
            except InputError as failure:
                changed, failures = [], failure.diagnostics
            found += changed
            if failures or any(it.kind == "END" for it in self._checks(run, self.case.lines)):
                stale |= dict.fromkeys(run.prefixes)
        for run, _ in outputs * len(outputs):  # runs that share a prefix are rewritten together
            if stale.keys() & run.prefixes:
                stale |= dict.fromkeys(run.prefixes)
        if not stale:
            return
        old = read_bytes(self.case.path)
        rewritten = [(run, output) for run, output in outputs if run.prefixes[0] in stale]
        new = rewrite(self.case, old, rewritten, list(stale))
        lines = re.split(r"\r\n|\r|\n", new.decode("utf-8-sig"))
        for run, output in outputs:
            changed, failures = self._judge(run, output, lines)
            if changed or failures:
                reason = f": {failures[0].message}" if failures else ""
                raise error(run.where, f"not updated, since the new checks would not hold{reason}")
        if new != old:
            write_whole(self.case.path, new)
            self.result.updated, self.result.changes = True, found


def _compile_arguments(arguments: list[str]) -> list[str]:
    """Those that shape the code, and that `run` takes too."""
    kept = []
    words = iter(arguments)
    for word in words:
        if word in _ONLY_PRINTING:
            next(words, "")
        elif not word.startswith(_ONLY_PRINTING):
            kept.append(word)
    return kept
