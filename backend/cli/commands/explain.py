"""Write a page that shows a file's functions after each pass."""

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
from backend.tools.pages.explain import explain
from isa.description.targets import load_target


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", metavar="IN", help="a .c, .ll, .ir or .mir file")
    add("--function", action="append", metavar="F", help="show only this function; repeatable")
    add("-o", dest="output", metavar="OUT", help="write the page here, not to stdout")
    add_compile_options(parser)


def main(args: argparse.Namespace) -> int:
    compiler = Compiler(load_target(args.target), compile_options(args))
    watch(compiler, args)
    text = explain(compiler, args.input, args.function or [])
    report(compiler, args, {})
    write_text(args.output, text)
    return 0
