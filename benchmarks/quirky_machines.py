"""Derive a compiler for each of many random machines, and fuzz it.

    python benchmarks/quirky_machines.py --count 500
    python benchmarks/quirky_machines.py --seed 17 --count 1 --quirks low_high,odd_link

A seed fixes its machine and its programs. To narrow a failure, give its seed with fewer quirks.
The target files stay in the folder, for `isaforge fuzz -t FILE --seed S --count 1` to reduce.
"""

from __future__ import annotations

import argparse
import signal
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT))  # last, so that an installed build is the one that is tested

from backend.cli.commands.options import cores, positive
from backend.driver.progress import Progress
from backend.driver.workers import run_all
from backend.tools.fuzz import trial
from isa.description.targets import load_target
from isa.source import InputError
from tests.targets.quirky_machines import QUIRKS, Machine, machine

# A machine counts as the worst that happened on it.
OUTCOMES = COMPILED, REFUSED, INTERNAL, WRONG = (
    "compiled",
    "refused",
    "internal errors",
    "wrong code",
)
OUTCOME_OF = {
    trial.AGREES: COMPILED,
    trial.REFUSED: REFUSED,
    trial.INTERNAL: INTERNAL,
    trial.WRONG: WRONG,
    trial.FAULT: WRONG,
}


class OutOfTime(BaseException):
    """None of the errors that the compiler reports itself."""


def out_of_time(*_: object) -> None:
    raise OutOfTime


@dataclass
class Result:
    outcome: str = COMPILED
    right: int = 0  # programs
    deriving: float = 0.0  # seconds of CPU
    fuzzing: float = 0.0


def try_machine(seed: int, one: Machine, args: argparse.Namespace) -> Result:
    path = args.folder / f"m{seed}.yaml"
    path.write_text(one.text(), encoding="utf-8")
    result, told, where = Result(), set[str](), "deriving"

    def note(verdict: trial.Verdict) -> None:
        result.outcome = max(result.outcome, OUTCOME_OF[verdict.kind], key=OUTCOMES.index)
        result.right += verdict.kind == trial.AGREES
        line = f"{verdict.kind}: {' '.join(verdict.message.split())}"
        if verdict.kind != trial.AGREES and line not in told:
            told.add(line)
            sys.stdout.write(f"m{seed} ({one}), {where}: {line}\n")
            sys.stdout.flush()

    start = time.process_time()
    signal.setitimer(signal.ITIMER_PROF, args.seconds)
    try:
        fuzzer = trial.Fuzzer(load_target(str(path)))
        result.deriving = time.process_time() - start
        for program in range(seed * args.programs, (seed + 1) * args.programs):
            where = f"seed {program}"
            note(fuzzer.try_seed(program))
        result.fuzzing = time.process_time() - start - result.deriving
    except InputError as failure:
        note(trial.Verdict(trial.REFUSED, failure.diagnostics[0].message))
    except OutOfTime:
        note(trial.Verdict(trial.INTERNAL, f"not done after {args.seconds} s of CPU"))
    except Exception as failure:
        note(trial.Verdict(trial.INTERNAL, f"{type(failure).__name__}: {failure}"))
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return result


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"quirks: {' '.join(QUIRKS)}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--count", type=positive, default=20, help="machines (default: 20)")
    add("--seed", type=int, default=0, help="the first machine's (default: 0)")
    add("--programs", type=positive, default=6, help="for each machine (default: 6)")
    add("--quirks", help="exactly these, with commas between; '' for none")
    add("--word", type=int, choices=(16, 32))
    add("--endian", choices=("little", "big"))
    add("--seconds", type=positive, default=300, help="of CPU for a machine (default: 300)")
    add("--folder", type=Path, default=ROOT / "build" / "quirky_machines", help="for target files")
    add("-j", dest="jobs", type=positive, default=cores())
    args = parser.parse_args()
    quirks = None if args.quirks is None else args.quirks.replace(",", " ").split()
    seeds = range(args.seed, args.seed + args.count)
    try:
        machines = [machine(seed, quirks, args.word, args.endian) for seed in seeds]
    except ValueError as reason:
        parser.error(str(reason))
    args.folder.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGPROF, out_of_time)
    results = run_all(
        lambda n: try_machine(seeds[n], machines[n], args),
        [0] * len(seeds),
        args.jobs,
        Progress("machines").fraction,
    )
    counts = Counter(result.outcome for result in results)
    totals = ", ".join(f"{counts[name]} {name}" for name in (COMPILED, REFUSED, WRONG, INTERNAL))
    print(f"{len(results)} machines: {totals}; {sum(one.right for one in results)} programs right")
    if good := [result for result in results if result.outcome == COMPILED]:
        deriving = sum(one.deriving for one in good) / len(good)
        fuzzing = sum(one.fuzzing for one in good) / len(good)
        print(
            f"CPU for a machine that compiled: {deriving:.1f} s deriving, {fuzzing:.1f} s fuzzing"
        )
    return int(counts[WRONG] + counts[INTERNAL] > 0)


if __name__ == "__main__":
    sys.exit(main())
