"""Run one golden test. Its commands run in this process, in the test's own folder."""

from __future__ import annotations

import atexit
import contextlib
import io
import json
import os
import re
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from backend.driver.partial import IDLE, UNSTAGED
from backend.tools.golden import blocks, changes
from backend.tools.golden.case import Case, Exec, Run, read_case
from backend.tools.golden.judge import Printed, judge
from backend.tools.golden.update import Updater
from isa.description.targets import load_target
from isa.expr import ops
from isa.source import Diagnostic, InputError, Location, error, read_bytes, write_whole

Command = Callable[[list[str]], int]  # runs `isaforge ARGUMENTS`, and gives its status

MAX_STEPS = 20_000_000  # of an EXEC line
MAX_RUN_STEPS = 1_000_000_000  # of a RUN line of `run` that sets no limit of its own
MAX_OUTPUT_BYTES = 64 << 20
ORDERS = {
    "topological": ["--set", "combine.order=topological"],
    "lifo": ["--set", "combine.order=lifo"],
    **{
        f"random {seed}": ["--set", "combine.order=random", "--set", f"combine.seed={seed}"]
        for seed in (1, 2)
    },
}

_SHOWN_LINES = 30
_MAX_UPDATE_STEPS = 8
_STILL_FAILS = "the test would still fail (checks written by hand are yours to change)"
_SLOW_RUN_STEPS = {"--trace": 1_000_000, "--trace-file": 1_000_000, "python": 100_000_000}
_IR_HEADING = re.compile(rb"^  function \(", re.MULTILINE)  # machine IR is indented by tabs
_SKIPPED = re.compile(rf"^.*warning: '\w+' (?:skips '|{IDLE}).*", re.MULTILINE)
_MAKE_CODE = ("compile", "build", "opt", "asm")
# The options of those commands that say only what to write, and where. Each takes a value.
_ONLY_PRINTING = (
    "-o", "--stats", "--print-after", "--format", "--base", "--memory-width", "--load-address",
)  # fmt: skip


@dataclass
class Result:
    path: str
    failures: list[str] = field(default_factory=list)
    skips: list[str] = field(default_factory=list)  # the warnings of passes that did not run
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


def run_test(path: str, command: Command, update: bool = False, orders: bool = False) -> Result:
    result = Result(path)
    try:
        if update:
            _update(result, command)
        else:
            with tempfile.TemporaryDirectory(prefix="isaforge-test-") as scratch:
                runner = _Runner(read_case(path), command, result, scratch)
                if orders:
                    runner.try_orders()
                else:
                    runner.judge(runner.run())
    except InputError as failure:
        result.failures += map(str, failure.diagnostics)
    return result


def _update(result: Result, command: Command) -> None:
    """Leave a test that has been seen to pass, or else the file as it was."""
    path, updater = result.path, Updater()
    case = read_case(path)
    original = current = read_bytes(path)
    settled, owner = False, os.getpid()

    def undo() -> None:
        if not settled and current != original and os.getpid() == owner:  # not in its workers
            write_whole(path, original)

    atexit.register(undo)  # a signal ends the command without unwinding
    try:
        for step in range(_MAX_UPDATE_STEPS):
            with tempfile.TemporaryDirectory(prefix="isaforge-test-") as scratch:
                attempt = Result(path)
                runner = _Runner(case, command, attempt, scratch)
                printed = runner.run()
                result.skips = attempt.skips
                if any(IDLE in warning for warning in attempt.skips):
                    result.failures.append(_not_updated(path, f"a pass {IDLE}"))
                    return
                if attempt.failures:
                    result.failures += [*attempt.failures, _not_updated(path, "EXEC fails")]
                    return
                runner.judge(printed)
            if not step:
                first = attempt
            try:
                new = updater.step(case, current, printed)
            except InputError as failure:
                result.failures += [
                    *map(str, failure.diagnostics),
                    _not_updated(path, _STILL_FAILS),
                ]
                return
            if new == current:
                settled = attempt.passed()
                result.changes = first.changes if settled else attempt.changes
                if not settled:
                    result.failures += [*attempt.failures, _not_updated(path, _STILL_FAILS)]
                result.updated = settled and current != original
                return
            if read_bytes(path) != current:
                original = current  # what someone has just saved is not ours to undo
                raise error(Location(path), "not updated, since it was edited meanwhile")
            current = new
            write_whole(path, current)
            case = read_case(path)
        result.failures.append(_not_updated(path, "the output changes each time"))
    finally:
        undo()
        atexit.unregister(undo)


def _not_updated(path: str, reason: str) -> str:
    return f"{path}: note: not updated, since {reason}"


class _TooMuchOutput(BaseException):
    """Ends a command, and is none of the errors that a command reports itself."""


class _Capture(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() > MAX_OUTPUT_BYTES:
            raise _TooMuchOutput
        return super().write(data)


def _stream() -> tuple[io.TextIOWrapper, io.BytesIO]:
    data = _Capture()
    return io.TextIOWrapper(data, "utf-8", "backslashreplace", "\n", write_through=True), data


def _quoted(text: str) -> str:
    lines = text.rstrip().split("\n") if text.strip() else []
    more = ["..."] if len(lines) > _SHOWN_LINES else []
    return "".join(f"\n  | {line}" for line in lines[:_SHOWN_LINES] + more)


class _Runner:
    def __init__(self, case: Case, command: Command, result: Result, scratch: str) -> None:
        self.case = case
        self.command = command
        self.result = result
        self.scratch = scratch
        self.called: set[tuple[str, ...]] = set()  # the programs that EXEC lines were tried on
        self.folder, name = os.path.split(os.path.abspath(case.path))
        name = f"./{name}" if name.startswith("-") else name
        self.values = {"%s": name, "%S": ".", "%t": os.path.join(scratch, "t"), "%%": "%"}

    def run(self) -> list[Printed]:
        """Run the commands, and try the EXEC lines on the code of each before the next starts."""
        if self.case.execs and not any(map(_makes_code, self.case.runs)):
            message = "EXEC needs a RUN line of compile, build, opt or asm, to name the target"
            raise error(self.case.execs[0].where, message)
        printed = []
        for run in self.case.runs:
            outcome = self._outcome(run, [])
            self._note_skips(run, outcome.stdout if run.merged else outcome.stderr)
            self._execute(run, [])
            if run.options is not None:
                checks = [check for check in self.case.checks if check.prefix in run.prefixes]
                printed.append(Printed(run, run.options, checks, outcome.stdout))
        return printed

    def _note_skips(self, run: Run, said: str) -> None:
        """A pass that ran on nothing fails the test. Machine IR that names no stage may be older
        than stages, so it is only warned of."""
        expected = [check.text for check in self.case.checks if check.prefix in run.prefixes]
        if run.command != "opt" or run.negated:
            return
        if run.merged and any(IDLE in text or "' skips '" in text for text in expected):
            return
        found = _SKIPPED.findall(said)
        self.result.skips += [warning for warning in found if warning not in self.result.skips]
        if any(IDLE in warning and UNSTAGED not in warning for warning in found):
            failure = Diagnostic(run.where, f"a pass that this line names {IDLE}")
            self.result.failures.append(str(failure))

    def judge(self, printed: list[Printed]) -> None:
        for each in printed:
            changed, failures = judge(each)
            self.result.failures += map(str, failures)
            target, listing = each.run.target, each.run.command == "asm"
            registers = self._registers(target) if changed and target else set()
            for pin, block in changed:
                self.result.changes.append(changes.compare(pin, block, target, registers, listing))

    def try_orders(self) -> None:
        """Compile in each order of the combiner's worklist. Only EXEC lines are checked."""
        runs = [run for run in self.case.runs if run.command == "compile" and not run.negated]
        stats = os.path.join(self.scratch, "stats.json")
        for order, settings in ORDERS.items() if runs else ():
            totals = self.result.counters.setdefault(order, {})
            for run in runs:
                output = self._outcome(run, [*settings, "--stats", stats, "-o", "-"]).stdout
                for name, count in json.loads(read_bytes(stats)).items():
                    totals[name] = totals.get(name, 0) + count
                for block in blocks.split(output, run.command):
                    costs = self.result.costs.setdefault(f"{run.where}: {block.name}", {})
                    costs[order] = len(changes.instructions(block))
                self._execute(run, settings)

    def _substituted(self, word: str) -> str:
        return re.sub("%[sSt%]", lambda found: self.values[found[0]], word)

    def _invoke(self, where: Location, arguments: list[str], merged: bool = False) -> _Outcome:
        (out, printed), (err, complained) = _stream(), _stream()
        saved = sys.stdin, sys.stdout, sys.stderr
        sys.stdin, sys.stdout, sys.stderr = _stream()[0], out, out if merged else err
        try:
            with contextlib.chdir(self.folder):
                status = self.command([self._substituted(word) for word in arguments])
        except _TooMuchOutput:
            raise error(where, f"more than {MAX_OUTPUT_BYTES >> 20} MiB were printed") from None
        finally:
            sys.stdin, sys.stdout, sys.stderr = saved
        texts = [
            data.getvalue().decode(errors="backslashreplace") for data in (printed, complained)
        ]
        return _Outcome(status, texts[0], texts[1])

    def _outcome(self, run: Run, more: list[str]) -> _Outcome:
        limit = _step_limit(run)
        ours = [f"--max-steps={limit}"] if limit else []
        outcome = self._invoke(
            run.where, [run.command, *ours, *run.arguments[1:], *more], run.merged
        )
        said = outcome.stdout if run.merged else outcome.stderr
        if "isaforge: internal error" in said:
            message = "the command crashed"
        elif limit and outcome.status and f"the limit of {limit} steps" in said:
            message = f"the program has not ended after {limit:,} steps; --max-steps allows more"
        elif run.negated and not outcome.status:
            message = "the command succeeded, but 'not' says that it must fail"
        elif outcome.status and not run.negated:
            message = f"the command exited with status {outcome.status}"
        elif run.negated and run.options and not run.options.allow_empty and not outcome.stdout:
            message = "the command printed nothing on stdout; put 2>&1 before the '|'"
        else:
            return outcome
        raise error(Location(run.where.file, run.where.line, 1, " "), message + _quoted(said))

    def _execute(self, run: Run, more: list[str]) -> None:
        """Try each EXEC line on the code that a run has just made."""
        if not self.case.execs or not _makes_code(run):
            return
        if run.command == "opt":
            path = os.path.join(self.scratch, "printed.mir")
            self._outcome(run, ["-o", path.replace("%", "%%")])
            if _IR_HEADING.search(read_bytes(path)):
                os.replace(path, path := path.removesuffix(".mir") + ".ir")
            program = ["-t", run.target, path.replace("%", "%%")]
        else:
            program = [*_compile_arguments(run.arguments[1:]), *more]
            # Any file but the test may have been written anew since the last time.
            if "%s" in program and tuple(program) in self.called and "%t" not in "".join(program):
                return
            self.called.add(tuple(program))
        for call in self.case.execs:
            message = self._call(call, program)
            if message:
                failure = Diagnostic(call.where, f"on {run.target}, {message}")
                self.result.failures.append(str(failure))

    def _call(self, call: Exec, program: list[str]) -> str:
        """What is wrong with a call, if anything is."""
        stats = os.path.join(self.scratch, "call.json")
        arguments = ["run", *program, f"--call={call.function.replace('%', '%%')}"]
        arguments += [f"--arg={value}" for value in call.arguments]
        arguments += ["--max-steps", str(MAX_STEPS), "--stats", stats.replace("%", "%%")]
        outcome = self._invoke(call.where, arguments)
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

    def _registers(self, target: str) -> set[str]:
        with contextlib.chdir(self.folder):
            try:
                return set(load_target(self._substituted(target)).register_names)
            except InputError:  # that may be just what the test pins
                return set()


def _makes_code(run: Run) -> bool:
    return not run.negated and run.command in _MAKE_CODE


def _step_limit(run: Run) -> int:
    """The limit that a run is given; 0 if it needs none."""
    words = [part for word in run.arguments for part in word.split("=")]
    if run.command != "run" or "--max-steps" in words:
        return 0
    return min(_SLOW_RUN_STEPS.get(word, MAX_RUN_STEPS) for word in words)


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
