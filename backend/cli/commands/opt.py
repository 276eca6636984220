"""Run chosen passes on a file, and print the IR or the machine IR that they leave."""

from __future__ import annotations

import argparse
import sys

from backend.cli.commands import options
from backend.driver.compiler import IR_SUFFIXES, Compiler, suffix
from backend.driver.partial import PartialRun
from backend.driver.passes import pass_names
from backend.frontend.assembly_source import includes_files, note_included_files
from isa.description.targets import load_target


def _one_pass(text: str) -> str:
    first, *more = options.choose_passes(text, pass_names())
    if more:
        raise argparse.ArgumentTypeError("name one pass")
    return first


def configure(parser: argparse.ArgumentParser) -> None:
    names = pass_names()
    parser.add_argument("input", metavar="IN", help="a .c, .ll, .ir or .mir file")
    parser.add_argument("-o", dest="output", metavar="OUT", help="write here, not to stdout")
    parser.add_argument(
        "--passes",
        type=lambda text: options.choose_passes(text, names) if text else [],
        default=[],
        metavar="A,B",
        help=f"in the order to run them, from {', '.join(names)}",
    )
    parser.add_argument(
        "--until",
        type=_one_pass,
        metavar="PASS",
        help="first run the passes that `compile` would, up to and with this one",
    )
    options.add_compile_options(parser)


def main(args: argparse.Namespace) -> int:
    compiler = Compiler(load_target(args.target), options.compile_options(args))
    options.watch(compiler, args)
    run = PartialRun(compiler, args.passes, args.until or "")
    text = run.on_file(args.input)
    if includes_files(text):  # which the text may have in quotes, and only the assembly shows
        named = suffix(args.input) in (*IR_SUFFIXES, ".mir")
        assembly = (
            Compiler(compiler.target, compiler.options).compile(args.input) if named else text
        )
        note_included_files(compiler.target, assembly, args.input, compiler.options.includes)
    for warning in run.warnings(args.input):
        print(warning, file=sys.stderr)
    options.report(compiler, args, {})
    options.write_text(args.output, text)
    return 0
