"""The command line. Only the command that is asked for is imported."""

from __future__ import annotations

import argparse
import gc
import importlib
import io
import os
import sys

from isa.source import InputError, suggest, writing_to

VERSION = "0.1.0"

# What each does, and whether it takes a target with -t.
COMMANDS = {
    "compile": ("compile .c, .ll or .mir to assembly", True),
    "opt": ("run some passes on machine IR, and print it", True),
    "build": ("compile, assemble and link a program", True),
    "run": ("build a program, or load an ELF file, and simulate it", True),
    "asm": ("assemble, with no runtime", True),
    "disasm": ("disassemble an ELF or binary file", True),
    "check": ("lint a description and prove its rules", True),
    "test": ("run or update golden tests", False),
    "compare": ("run programs on several targets, and show what changes", False),
    "explain": ("write a page that shows functions after each pass", True),
    "manual": ("write the instruction set's reference as a page", True),
    "new": ("start a target, with an example and a test", False),
    "targets": ("list the shipped targets", False),
    "schema": ("print the JSON Schema of target files", False),
}
_OUTPUT_OPTIONS = ("output", "stats", "trace_file")  # of any command


def version() -> str:
    from backend import ir

    build = "plain Python" if ir.__file__.endswith(".py") else "compiled with mypyc"
    return f"isaforge {VERSION} ({build})"


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="isaforge",
        description="A C compiler, assembler and simulator from one YAML description of an ISA.",
    )
    parser.add_argument("--version", action="store_true", help="show the version and the build")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, (summary, _) in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


def _dispatch(argv: list[str]) -> int:
    if not argv or argv[0] not in COMMANDS:
        parser = _overview()
        if argv and not argv[0].startswith("-"):
            parser.error(f"there is no command '{argv[0]}'{suggest(argv[0], COMMANDS)}")
        if not parser.parse_args(argv).version:
            parser.print_help(sys.stderr)
            return 2
        print(version())
        return 0
    summary, takes_target = COMMANDS[argv[0]]
    command = importlib.import_module(f"backend.commands.{argv[0]}")
    parser = argparse.ArgumentParser(prog=f"isaforge {argv[0]}", description=summary)
    if takes_target:
        hint = "a shipped target's name, or a YAML file"
        parser.add_argument("-t", "--target", required=True, metavar="TARGET", help=hint)
    command.configure(parser)
    args = parser.parse_intermixed_args(argv[1:])
    args.usage_error = parser.error
    outputs = [getattr(args, option, None) or "-" for option in _OUTPUT_OPTIONS]
    with writing_to([path for path in outputs if path != "-"]):
        status: int = command.main(args)
    sys.stdout.flush()
    return status


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    failed = 125 if argv[:1] == ["run"] else 1
    try:
        return _dispatch(argv)
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else 0
    except InputError as failure:
        print(failure, file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (OSError, MemoryError) as failure:
        print(f"isaforge: error: {failure or 'out of memory'}", file=sys.stderr)
    except Exception as failure:
        if os.environ.get("ISAFORGE_TRACEBACK"):
            raise
        known = type(failure).__name__ == "InternalError"
        cause = str(failure) if known else f"{type(failure).__name__}: {failure}"
        print(f"isaforge: internal error: {cause}", file=sys.stderr)
        print(
            "This is a bug in isaforge, not in your input. Please report it, with", file=sys.stderr
        )
        print("the traceback that ISAFORGE_TRACEBACK=1 shows.", file=sys.stderr)
        return 125 if failed == 125 else 70
    return failed


def console() -> None:
    """The installed command. The compiler's data is full of cycles that live until a function is
    done, so collecting often finds nothing; and tearing it all down at exit is no use."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    gc.set_threshold(1_000_000, 20, 100)
    status = main()
    sys.stderr.flush()
    try:
        sys.stdout.flush()
    except OSError:
        status = status or 1
    os._exit(status)
