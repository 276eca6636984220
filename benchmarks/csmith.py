"""Compare the checksums of random C programs from Csmith with those that `gcc -m32` gives.

    python benchmarks/csmith.py --count 1000

A seed fixes its program, and its target and optimisation level among those given, so any line of
the report can be repeated alone. The programs assume a 32-bit `int` and `long`.
"""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HEADERS = "/usr/include/csmith"
TARGETS = ["rv32im", "rv32im_zbb", "toy", "arm", "hexagon"]
LEVELS = ["0", "1", "2", "3", "s", "z"]
ISAFORGE = [sys.executable, "-P", "-m", "backend"]  # the installed build, not a checkout's source
FUNCTIONS = 10  # Csmith's own default
NATIVE_SECONDS = 1  # some programs never end
COMPILER_SECONDS = 900
AGREES, SKIPPED = "agrees", "skipped"


def generate(seed: int, folder: Path, functions: int = FUNCTIONS) -> Path:
    source = folder / f"csmith{seed}.c"
    # Reading a union through another member would make the checksum depend on the ABI.
    command = ["csmith", "--seed", str(seed), "--no-argc", "--no-unions", "-o", source.name]
    command += ["--max-funcs", str(functions)]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return source


def native_output(source: Path) -> str | None:
    """What the program prints, or None if it runs too long to tell."""
    program = source.with_suffix("")
    flags = ["-m32", "-w", "-O0", f"-I{HEADERS}"]
    subprocess.run(["gcc", *flags, source, "-o", program], check=True, capture_output=True)
    try:
        done = subprocess.run([program], capture_output=True, text=True, timeout=NATIVE_SECONDS)
    except subprocess.TimeoutExpired:
        return None
    return done.stdout if done.returncode == 0 else None


def judge(source: Path, target: str, level: str, flags: list[str]) -> str:
    """AGREES, SKIPPED, or what went wrong."""
    expected = native_output(source)
    if expected is None:
        return SKIPPED
    command = [
        *ISAFORGE,
        "run",
        "-t",
        target,
        "-w",
        f"-O{level}",
        f"-I{HEADERS}",
        *flags,
        str(source),
    ]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=COMPILER_SECONDS)
    except subprocess.TimeoutExpired:
        return f"still running after {COMPILER_SECONDS} seconds"
    if done.returncode:
        return f"exit status {done.returncode}: {done.stderr.strip()[-400:]}"
    return AGREES if done.stdout == expected else f"printed {done.stdout!r}, not {expected!r}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--count", type=int, default=100, help="how many programs")
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    parser.add_argument("--functions", type=int, default=FUNCTIONS, help="the most in a program")
    parser.add_argument("-t", "--target", action="append", help=f"default: {' '.join(TARGETS)}")
    parser.add_argument("-O", "--level", action="append", choices=LEVELS, help="default: all")
    parser.add_argument("-j", "--jobs", type=int, default=1, help="programs at a time")
    parser.add_argument("--verify", action="store_true", help="check the code after every pass")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="save failing programs here")
    args = parser.parse_args()
    targets, levels = args.target or TARGETS, args.level or LEVELS
    flags = ["-j", "1", *(["--verify"] if args.verify else [])]

    def attempt(seed: int) -> str:
        target = targets[seed % len(targets)]
        level = levels[seed // len(targets) % len(levels)]
        with tempfile.TemporaryDirectory() as folder:
            source = generate(seed, Path(folder), args.functions)
            verdict = judge(source, target, level, flags)
            if verdict in (AGREES, SKIPPED):
                return verdict
            if args.keep:
                args.keep.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, args.keep)
        again = f"--first {seed} --count 1 --functions {args.functions} -t {target} -O{level}"
        print(f"{again}: {verdict}", flush=True)
        return "failed"

    with ThreadPoolExecutor(args.jobs) as pool:
        totals = Counter(pool.map(attempt, range(args.first, args.first + args.count)))
    print(
        f"{totals[AGREES]} agree, {totals['failed']} fail, {totals[SKIPPED]} run too long natively"
    )
    return int(totals["failed"] > 0 or totals[AGREES] == 0)


if __name__ == "__main__":
    sys.exit(main())
