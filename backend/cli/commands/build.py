"""Compile, assemble and link a program."""

from __future__ import annotations

import argparse

from backend.cli.commands.asm import add_format_options, write_output
from backend.cli.commands.options import add_compile_options, compile_options, report, watch
from backend.driver.program import ProgramBuilder
from isa.description.targets import load_target


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="IN", help=".c, .ll, .ir, .mir and .s files")
    parser.add_argument("-o", dest="output", required=True, metavar="OUT", help="elf by default")
    add_format_options(parser)
    add_compile_options(parser)


def main(args: argparse.Namespace) -> int:
    builder = ProgramBuilder(load_target(args.target), compile_options(args))
    builder.configure = lambda compiler: watch(compiler, args)
    image = builder.build(args.inputs, args.base, paged=args.format in (None, "elf"))
    report(builder.compiler, args, {})
    write_output(builder.target, image, args, "elf")
    return 0
