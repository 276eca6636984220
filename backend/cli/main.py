"""The command line. Only the command that is asked for is imported."""

from __future__ import annotations

import argparse
import errno
import gc
import importlib
import io
import os
import sys
from contextlib import suppress

from backend.driver import signals
from isa.source import InputError, suggest, writing_to

VERSION = "0.1.0"

# What each does, and whether it takes a target with -t.
COMMANDS = {
    "compile": ("compile .c, .ll, .ir or .mir to assembly", True),
    "opt": ("run some passes, and print the IR or machine IR", True),
    "build": ("compile, assemble and link a program", True),
    "run": ("build a program, or load an ELF file, and simulate it", True),
    "asm": ("assemble, with no runtime", True),
    "disasm": ("disassemble an ELF or binary file", True),
    "check": ("lint a description and prove its rules", True),
    "test": ("run or update golden tests", False),
    "fuzz": ("test the compiler on random programs, and reduce one that fails", True),
    "compare": ("run programs on several targets, and show what changes", False),
    "explain": ("write a page that shows functions after each pass", True),
    "manual": ("write the instruction set's reference as a page", True),
    "new": ("start a target, with an example and a test", False),
    "targets": ("list the shipped targets", False),
    "schema": ("print the JSON Schema of target files", False),
}
_OUTPUT_OPTIONS = ("output", "stats", "trace_file")  # of any command
_WRITE_ERRORS = (errno.EBADF, errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# How Z3, C++ and the loader of shared libraries say it, in exceptions of their own.
_NO_MEMORY = ("out of memory", "bad_alloc", "failed to map segment", "Cannot allocate memory")


def version() -> str:
    from backend.ir import nodes

    build = "plain Python" if nodes.__file__.endswith(".py") else "compiled with mypyc"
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
    command = importlib.import_module(f"backend.cli.commands.{argv[0]}")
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
    return status


def main(argv: list[str] | None = None) -> int:
    """A command's status. KeyboardInterrupt is the caller's, since a program may exit with 130."""
    argv = sys.argv[1:] if argv is None else argv
    try:
        try:
            status = _dispatch(argv)
        except SystemExit as stop:
            status = stop.code if isinstance(stop.code, int) else 0
        sys.stdout.flush()
        return status
    except Exception as failure:
        if _is_bug(failure) and os.environ.get("ISAFORGE_TRACEBACK"):
            raise
        failure.__traceback__ = failure.__context__ = None  # they hold all that the work took
        if not isinstance(failure, BrokenPipeError):  # a reader that has left wants no more
            with suppress(OSError):
                print(_explain(failure), file=sys.stderr)
        return 125 if argv[:1] == ["run"] else 70 if _is_bug(failure) else 1


def _is_out_of_memory(failure: Exception) -> bool:
    return isinstance(failure, MemoryError) or any(words in str(failure) for words in _NO_MEMORY)


def _is_bug(failure: Exception) -> bool:
    return not isinstance(failure, (InputError, OSError)) and not _is_out_of_memory(failure)


def _explain(failure: Exception) -> str:
    if isinstance(failure, InputError):
        return str(failure)
    if isinstance(failure, OSError):
        doing = "cannot write: " if failure.errno in _WRITE_ERRORS else ""
        return f"{failure.filename or 'isaforge'}: error: {doing}{failure.strerror or failure}"
    if _is_out_of_memory(failure):
        return "isaforge: error: out of memory"
    known = type(failure).__name__ == "InternalError"
    cause = str(failure) if known else f"{type(failure).__name__}: {failure}"
    return (
        f"isaforge: internal error: {cause}\n"
        "This is a bug in isaforge, not in your input. Please report it, with\n"
        "the traceback that ISAFORGE_TRACEBACK=1 shows."
    )


def _fill_closed_streams() -> None:
    """Otherwise the next file to be opened would take a closed stream's place. Input is then empty
    and messages are dropped, but to write output is still an error."""
    streams = (("stdin", os.O_RDONLY), ("stdout", os.O_RDONLY), ("stderr", os.O_WRONLY))
    for number, (name, access) in enumerate(streams):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, access), number)
            os.set_inheritable(number, True)
            setattr(sys, name, open(number, "w" if number else "r", closefd=False))


def console() -> None:
    """The installed command. The compiler's data is full of cycles that live until a function is
    done, so collecting often finds nothing; and tearing it all down at exit is no use."""
    signals.install()
    _fill_closed_streams()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    gc.set_threshold(1_000_000, 20, 100)
    status = main()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):  # `main` has told of output that was lost
            stream.flush()
    os._exit(status)
