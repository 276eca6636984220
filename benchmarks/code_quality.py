#!/usr/bin/env python3
"""Count the instructions that isaforge's code executes, and its bytes, beside `llc-19 -O2`'s.

    benchmarks/code_quality.py [-t TARGET]... [PROGRAM]... [--functions N] [--keep DIR] [--write]

Both compile the same IR, and both results go through llvm-mc, lld and QEMU with one build of the C
library. docs/code-quality.md has the method.
"""

from __future__ import annotations

import argparse
import os
import pickle
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
RUNTIME = HERE.parent / "backend" / "runtime"
PAGE = HERE.parent / "docs" / "code-quality.md"
ISAFORGE = shlex.split(os.environ.get("ISAFORGE", "isaforge"))
CFLAGS = [
    *"-O2 -w -ffreestanding -fno-pic -fno-vectorize -fno-slp-vectorize".split(),
    *"-fomit-frame-pointer -fno-unwind-tables -fno-asynchronous-unwind-tables".split(),
    *["-nostdlibinc", "-isystem", str(RUNTIME / "include"), "-idirafter", "/usr/include"],
]
HEAP_SIZE = 1 << 22
SUITES = {name: sorted((HERE / name).glob("*.c")) for name in ("programs", "drivers")}

# llc's names for helpers that the library has under libgcc's.
AEABI = {
    f"__aeabi_{theirs}": f"__{ours}"
    for theirs, ours in re.findall(
        r"(\w+)=(\w+)",
        "dadd=adddf3 dsub=subdf3 dmul=muldf3 ddiv=divdf3 dcmpun=unorddf2 d2iz=fixdfsi d2lz=fixdfdi "
        "d2uiz=fixunsdfsi d2ulz=fixunsdfdi i2d=floatsidf l2d=floatdidf ui2d=floatunsidf "
        "ul2d=floatundidf f2d=extendsfdf2 d2f=truncdfsf2 fadd=addsf3 fsub=subsf3 fmul=mulsf3 "
        "fdiv=divsf3 fcmpun=unordsf2 f2iz=fixsfsi f2uiz=fixunssfsi "
        "i2f=floatsisf ui2f=floatunsisf",
    )
}
HEXAGON = {
    f"__hexagon_{name}": f"__{name}"
    for name in "udivsi3 umodsi3 divsi3 modsi3 udivdi3 umoddi3 divdi3 moddi3".split()
    + "adddf3 subdf3 muldf3 divdf3 divsf3".split()
} | {"__hexagon_memcpy_likely_aligned_min32bytes_mult8bytes": "memcpy"}


@dataclass(frozen=True)
class Machine:
    qemu: str
    clang: str
    mc: str
    llc: str = ""
    aliases: dict[str, str] = field(default_factory=dict)
    step: bytes = b"0x"  # what QEMU's listing has on one line of each instruction or packet


MACHINES = {
    "rv32im": Machine(
        "qemu-riscv32", "--target=riscv32 -march=rv32im -mno-relax", "-triple=riscv32 -mattr=+m"
    ),
    "rv32im_zbb": Machine(
        "qemu-riscv32",
        "--target=riscv32 -march=rv32im_zbb -mno-relax",
        "-triple=riscv32 -mattr=+m,+zbb",
    ),
    "arm": Machine(
        "qemu-arm",
        "--target=armv7a-linux-gnueabi -march=armv7ve -marm -mfloat-abi=soft",
        "-triple=armv7a-linux-gnueabi -mcpu=cortex-a7",
        aliases=AEABI,
    ),
    "hexagon": Machine(
        "qemu-hexagon",
        "--target=hexagon -mcpu=hexagonv66 -G0",
        "-triple=hexagon -mcpu=hexagonv66",
        "-hexagon-small-data-threshold=0",  # lld has no GP-relative relocations
        HEXAGON,
        b"{",
    ),
}


class Failed(Exception):
    """A step failed; the message names it."""


class NoReference(Exception):
    """Our code passes, but llc's does not."""


@dataclass(frozen=True)
class Cost:
    executed: Counter[str]  # by function, the library's included
    sizes: dict[str, int]  # by function, of the compiled file alone
    code_bytes: int
    output: str

    def own(self) -> int:
        return sum(self.executed[name] for name in self.sizes)


@dataclass(frozen=True)
class Ratios:
    executed: float
    own: float
    code_bytes: float


def call(*command: str | Path, timeout: float = 600) -> str:
    name = Path(command[0]).name
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=timeout)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failed(f"{name}: {error}") from error
    if done.returncode:
        raise Failed(f"{name} exited with {done.returncode}: {done.stderr.strip()[:500]}")
    return done.stdout


def build_library(machine: Machine, work: Path) -> None:
    archive = work / "library.a"
    if archive.exists():
        return
    flags = [*machine.clang.split(), *CFLAGS, "-fno-builtin", "-fno-unroll-loops"]
    flags += ["-ffunction-sections", f"-DHEAP_SIZE={HEAP_SIZE}"]
    members = []
    for source in [HERE / "code_quality.c", *sorted((RUNTIME / "lib").glob("*.c"))]:
        members.append(work / f"library-{source.stem}.o")
        call("clang-19", *flags, "-c", source, "-o", members[-1])
    call("llvm-ar-19", "rcs", archive, *members)


def count_executed(machine: Machine, program: Path) -> Counter[str]:
    """QEMU lists each block when it translates it, and names it each time that it runs."""
    log = program.with_suffix(".log")
    call(machine.qemu, "-d", "in_asm,exec,nochain", "-D", log, program)
    lengths: dict[bytes, int] = {}
    runs: Counter[bytes] = Counter()
    listed = 0
    with log.open("rb") as lines:
        for line in lines:
            if line.startswith(b"Trace"):
                runs[line] += 1
                if listed:
                    lengths[line], listed = listed, 0
            elif line.startswith(b"0x") and machine.step in line:
                listed += 1
    log.unlink()
    executed: Counter[str] = Counter()
    for line, times in runs.items():
        name = line.rpartition(b"]")[2].strip().decode()
        executed[machine.aliases.get(name, name)] += times * lengths[line]
    return executed


def measure(machine: Machine, assembly: Path) -> Cost:
    code, program = assembly.with_suffix(".o"), assembly.with_suffix(".elf")
    call("llvm-mc-19", *machine.mc.split(), "-filetype=obj", assembly, "-o", code)
    heap = {"__heap_start": "benchmark_heap", "__heap_end": f"benchmark_heap+{HEAP_SIZE}"}
    names = [f"--defsym={name}={value}" for name, value in (machine.aliases | heap).items()]
    library = assembly.with_name("library.a")
    call("ld.lld-19", "-static", "--gc-sections", *names, code, library, "-o", program)
    output = call(machine.qemu, program, timeout=10)  # an endless loop must not fill the log
    sections = [line.split() for line in call("llvm-size-19", "-A", code).splitlines()]
    symbols = [line.split() for line in call("llvm-nm-19", "-S", code).splitlines()]
    return Cost(
        count_executed(machine, program),
        {row[3]: int(row[1], 16) for row in symbols if len(row) == 4 and row[2] in "tT"},
        sum(int(row[1]) for row in sections if row and row[0].startswith(".text")),
        output,
    )


def measure_both(target: str, source: Path, work: Path) -> tuple[Cost, Cost]:
    """The IR and llc's side are made only if `work` does not have them yet."""
    machine = MACHINES[target]
    ir, kept = work / f"{source.stem}.ll", work / f"{source.stem}-llc.pickle"
    ours, theirs = work / f"{source.stem}-ours.s", work / f"{source.stem}-llc.s"
    if not kept.exists():
        flags = [*machine.clang.split(), *CFLAGS]
        if source in SUITES["drivers"]:
            flags.append("-fhosted")  # or most of xxHash's time goes on calling memcpy for 4 bytes
        call("clang-19", *flags, "-S", "-emit-llvm", source, "-o", ir)
        call("llc-19", "-O2", *machine.llc.split(), ir, "-o", theirs)
    call(*ISAFORGE, "compile", "-t", target, ir, "-o", ours)
    mine = measure(machine, ours)
    if not kept.exists():
        try:
            kept.write_bytes(pickle.dumps(vars(measure(machine, theirs))))
        except Failed as failure:
            raise NoReference(failure) from failure
    reference = Cost(**pickle.loads(kept.read_bytes()))
    if mine.output != reference.output:
        raise Failed("the two programs print different things")
    return mine, reference


def report(name: str, ours: Cost, theirs: Cost, functions: int) -> Ratios:
    executed, reference = ours.executed.total(), theirs.executed.total()
    ratios = Ratios(
        executed / reference, ours.own() / theirs.own(), ours.code_bytes / theirs.code_bytes
    )
    print(
        f"{name:12} executed {executed:8} / {reference:8} = {ratios.executed:.3f}"
        f" ({ratios.own:.3f} outside the library)"
        f"   bytes {ours.code_bytes:6} / {theirs.code_bytes:6} = {ratios.code_bytes:.3f}",
        flush=True,
    )
    losses = ours.executed.copy()
    losses.subtract(theirs.executed)
    for function, loss in (+losses).most_common(functions):
        print(
            f"    {function:36} {loss:+8} on {theirs.executed[function]:8}"
            f"   bytes {ours.sizes.get(function, 0):6} / {theirs.sizes.get(function, 0):6}"
        )
    return ratios


def mean(rows: list[Ratios]) -> Ratios:
    columns = zip(*[(row.executed, row.own, row.code_bytes) for row in rows], strict=True)
    return Ratios(*map(statistics.geometric_mean, columns))


def suite_mean(results: dict[Path, Ratios], suite: str) -> Ratios:
    return mean([results[source] for source in SUITES[suite] if source in results])


def table(results: dict[str, dict[Path, Ratios]]) -> str:
    def row(label: str, cells: Sequence[Ratios | None], mark: str = "") -> str:
        texts = [
            f"{mark}{cell.executed:.2f} / {cell.code_bytes:.2f}{mark}" if cell else "llc fails"
            for cell in cells
        ]
        return f"| {mark}{label}{mark} | {' | '.join(texts)} |"

    lines = ["| executed / bytes | " + " | ".join(f"`{name}`" for name in results) + " |"]
    lines.append("| --- |" + " ---: |" * len(results))
    for suite, sources in SUITES.items():
        lines += [row(path.stem, [one.get(path) for one in results.values()]) for path in sources]
        means = [suite_mean(one, suite) for one in results.values()]
        lines.append(row(f"mean of the {suite}", means, "**"))
    own = [f"{suite_mean(one, 'drivers').own:.2f}" for one in results.values()]
    lines.append(f"| drivers, executed outside the library | {' | '.join(own)} |")
    return "\n".join(lines)


def chart(results: dict[str, dict[Path, Ratios]]) -> str:
    """Two panels on one scale: a dot for each program, and a mark at each suite's mean."""
    colours = {"programs": "#1f6fb2", "drivers": "#c8601a"}
    panels = {"executed": "Instructions executed", "code_bytes": "Code bytes"}
    values = [getattr(r, key) for one in results.values() for r in one.values() for key in panels]
    low, high = min(int(min(values) * 5), 4), max(int(max(values) * 5) + 1, 6)  # in fifths
    top, pitch, width = 44, 52, 310
    bottom = top + pitch * len(results)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 860 {bottom + 58}" '
        'font-family="Helvetica, Arial, sans-serif" font-size="13">',
        "<title>isaforge's code as a multiple of llc -O2's</title>",
        '<rect width="100%" height="100%" fill="#fff"/>',
    ]

    def text(x: float, y: float, words: str, more: str = 'fill="#333"') -> None:
        parts.append(f'<text x="{x:.1f}" y="{y}" {more}>{words}</text>')

    def place(left: int, ratio: float) -> float:
        return round(left + (ratio * 5 - low) / (high - low) * width, 1)

    for row, target in enumerate(results):
        text(12, top + pitch * row + 30, target)
    for left, (key, title) in zip((110, 490), panels.items(), strict=True):
        text(left, 26, f"{title}, isaforge / llc -O2", 'font-weight="bold" fill="#111"')
        for fifth in range(low, high + 1):
            x, ink = place(left, fifth / 5), "#555" if fifth == 5 else "#e4e4e4"
            parts.append(f'<path d="M{x} {top}V{bottom}" stroke="{ink}"/>')
            text(x, bottom + 17, f"{fifth / 5:.1f}", 'text-anchor="middle" fill="#666"')
        for row, one in enumerate(results.values()):
            for line, (suite, colour) in enumerate(colours.items()):
                y = top + pitch * row + 17 + 18 * line
                for source in filter(one.__contains__, SUITES[suite]):
                    x = place(left, getattr(one[source], key))
                    parts.append(f'<circle cx="{x}" cy="{y}" r="4" fill="{colour}" opacity=".4"/>')
                middle = getattr(suite_mean(one, suite), key)
                x = place(left, middle)
                parts.append(f'<path d="M{x} {y - 8}v16" stroke="{colour}" stroke-width="3"/>')
                text(left + width + 12, y + 4, f"{middle:.2f}", f'fill="{colour}"')
    for x, (suite, colour) in zip((110, 210), colours.items(), strict=True):
        parts.append(f'<circle cx="{x + 4}" cy="{bottom + 40}" r="4" fill="{colour}"/>')
        text(x + 14, bottom + 44, suite)
    text(300, bottom + 44, "Bars and figures are geometric means. Lower is better.", 'fill="#666"')
    return "\n".join([*parts, "</svg>\n"])


def write(results: dict[str, dict[Path, Ratios]]) -> None:
    before, start, rest = PAGE.read_text().partition("<!-- table -->\n")
    _, end, after = rest.partition("<!-- end of table -->")
    PAGE.write_text(f"{before}{start}\n{table(results)}\n\n{end}{after}")
    PAGE.with_suffix(".svg").write_text(chart(results))


def compare(
    target: str, sources: list[Path], work: Path, functions: int, failed: list[Path]
) -> dict[Path, Ratios]:
    print(target, flush=True)
    work.mkdir(parents=True, exist_ok=True)
    build_library(MACHINES[target], work)
    found: dict[Path, Ratios] = {}
    for source in sources:
        try:
            found[source] = report(source.stem, *measure_both(target, source, work), functions)
        except NoReference as failure:
            print(f"{source.stem:12} passes, but is left out: for llc's code, {failure}")
        except Failed as failure:
            print(f"{source.stem:12} FAILED: {failure}", flush=True)
            failed.append(source)
    for suite, members in SUITES.items():
        if set(members) <= set(sources) - set(failed) and not found.keys().isdisjoint(members):
            all_of = suite_mean(found, suite)
            print(f"mean of the {suite}: {all_of.executed:.3f} ({all_of.own:.3f})", end="")
            print(f", bytes {all_of.code_bytes:.3f}")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("programs", nargs="*", help="names, `programs`, `drivers` or C files")
    parser.add_argument("-t", "--target", action="append", choices=MACHINES, help="default: all")
    parser.add_argument(
        "--functions", type=int, default=0, metavar="N", help="list the N that lose most to llc"
    )
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="keep the files, and reuse llc's side from there"
    )
    parser.add_argument("--write", action="store_true", help="rewrite the manual's table and chart")
    args = parser.parse_args()
    if args.write and (args.programs or args.target):
        parser.error("--write measures everything, so it takes no targets or programs")
    known = SUITES | {path.stem: [path] for paths in SUITES.values() for path in paths}
    sources = [path for name in args.programs or SUITES for path in known.get(name, [Path(name)])]
    for source in sources:
        if not source.is_file():
            parser.error(f"'{source}' is neither a file nor one of: {', '.join(known)}")
    failed: list[Path] = []
    with tempfile.TemporaryDirectory() as folder:
        work = args.keep or Path(folder)
        try:
            results = {
                target: compare(target, sources, work / target, args.functions, failed)
                for target in args.target or MACHINES
            }
        except Failed as failure:
            sys.exit(f"cannot build the C library: {failure}")
    if failed:
        return 1
    if args.write:
        write(results)
    return 0


if __name__ == "__main__":
    sys.exit(main())
