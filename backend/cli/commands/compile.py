"""Compile one file to assembly."""

from __future__ import annotations

import argparse

from backend.cli.commands.options import (
    add_compile_options,
    compile_options,
    report,
    watch,
    write_text,
)
from backend.driver.compiler import Compiler
from backend.frontend.assembly_source import note_included_files
from isa.description.targets import load_target


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN", help="a .c, .ll, .ir or .mir file")
    parser.add_argument("-o", dest="output", metavar="OUT", help="write here, not to stdout")
    add_compile_options(parser)


def main(args: argparse.Namespace) -> int:
    compiler = Compiler(load_target(args.target), compile_options(args))
    watch(compiler, args)
    text = compiler.compile(args.input)
    note_included_files(compiler.target, text, args.input, compiler.options.includes)
    report(compiler, args, {})
    write_text(args.output, text)
    return 0
