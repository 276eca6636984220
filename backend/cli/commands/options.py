"""The options that every command that compiles shares."""

from __future__ import annotations

import argparse
import os
import sys

from backend.driver.compiler import LEVELS, Compiler, Options
from backend.driver.passes import optional_passes, pass_names
from backend.driver.progress import Progress
from backend.target.context import SETTINGS
from isa.source import suggest, write_whole


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def _setting(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    choices = SETTINGS.get(name)
    if choices is None:
        hint = suggest(name, SETTINGS) or f"; there are {', '.join(SETTINGS)}"
        raise argparse.ArgumentTypeError(f"there is no setting '{name}'{hint}")
    value = {"1": "true", "0": "false"}.get(value, value) if "true" in choices else value
    if value not in choices and not (choices == ["0"] and value.removeprefix("-").isdecimal()):
        wanted = "an integer" if choices == ["0"] else " or ".join(choices)
        raise argparse.ArgumentTypeError(f"'{name}' takes {wanted}, not '{value}'")
    return name, value


def choose_passes(text: str, known: list[str]) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    for name in names:
        if name == "read" and name not in known:
            why = "every input is read, and `opt` with no pass prints what that gives"
            raise argparse.ArgumentTypeError(f"'read' is not a pass: {why}")
        if name not in known:
            hint = suggest(name, known)
            raise argparse.ArgumentTypeError(f"'{name}' is not one of {', '.join(known)}{hint}")
    return names


def add_compile_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("compiling").add_argument
    add("-O", dest="level", choices=LEVELS, default="2", help="as for a C compiler (default: 2)")
    add("-I", dest="includes", action="append", metavar="DIR", help="search here for headers")
    add("-D", dest="defines", action="append", metavar="NAME[=VALUE]", help="define a macro")
    for flag, meaning in (("-g", "accepted, and adds nothing"), ("-w", "hide clang's warnings")):
        add(flag, dest="c_flags", action="append_const", const=flag, help=meaning)
    add("-j", dest="jobs", type=positive, metavar="N", help="workers (default: one for each core)")
    add("--set", action="append", type=_setting, metavar="KEY=VALUE", help="set a pass's option")
    add(
        "--disable",
        action="extend",
        type=lambda text: choose_passes(text, optional_passes()),
        metavar="PASS",
        help=f"skip a pass: {', '.join(optional_passes())}",
    )
    add(
        "--print-after",
        action="extend",
        type=lambda text: choose_passes(text, ["read", *pass_names(), "all"]),
        metavar="PASS",
        help="print each function on stderr after a pass, or after all",
    )
    add("--verify", action="store_true", help="check the code after every pass")
    add("--stats", metavar="FILE", help="write counters as JSON")
    add("--time-passes", action="store_true", help="print where the time went")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def compile_options(args: argparse.Namespace) -> Options:
    return Options(
        level=args.level,
        includes=args.includes,
        defines=args.defines,
        c_flags=args.c_flags,
        settings=dict(args.set or []),
        disabled=args.disable,
        verify=args.verify,
        jobs=args.jobs or cores(),
    )


def watch(compiler: Compiler, args: argparse.Namespace) -> None:
    printed = args.print_after or []
    compiler.pipeline.printed = ["read", *pass_names()] if "all" in printed else printed
    compiler.progress = Progress("compiling").fraction


def report(compiler: Compiler | None, args: argparse.Namespace, more: dict[str, int]) -> None:
    """Print and write what the options asked to be told."""
    if compiler is not None:
        for function, stage, text in compiler.pipeline.dumps:
            heading = f"{compiler.target.comment} {function!r} after {stage}"
            print(heading, text, sep="\n", file=sys.stderr)
        compiler.pipeline.dumps = []
    if compiler is not None and args.time_passes:
        seconds = compiler.pipeline.seconds
        total = sum(seconds.values()) or 1.0
        print("  seconds  share  pass (all workers together)", file=sys.stderr)
        for name in sorted(seconds, key=lambda name: -seconds[name]):
            print(f"{seconds[name]:9.3f} {seconds[name] / total:6.1%}  {name}", file=sys.stderr)
    if args.stats:
        import json

        counters = {**({} if compiler is None else compiler.context.stats), **more}
        write_text(args.stats, json.dumps(counters, indent=1, sort_keys=True) + "\n")


def write_text(path: str | None, text: str) -> None:
    if path is None or path == "-":
        sys.stdout.write(text)
    else:
        write_whole(path, text.encode(errors="surrogateescape"))
