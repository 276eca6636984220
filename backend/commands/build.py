"""Compile, assemble and link a program."""

from __future__ import annotations

import argparse

from backend.commands.asm import add_format_options, write_output
from backend.commands.options import add_compile_options, compile_options, report, watch
from backend.program import Builder
from isa.targets import load_target


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="IN", help=".c, .ll, .mir and .s files")
    parser.add_argument("-o", dest="output", required=True, metavar="OUT", help="elf by default")
    add_format_options(parser)
    add_compile_options(parser)


def main(args: argparse.Namespace) -> int:
    builder = Builder(load_target(args.target), compile_options(args))
    builder.configure = lambda compiler: watch(compiler, args)
    image = builder.build(args.inputs, args.base, paged=args.format in (None, "elf"))
    report(builder.compiler, args, {})
    write_output(builder.target, image, args, "elf")
    return 0
