"""Run chosen passes on machine IR, and print it."""

from __future__ import annotations

import argparse

from backend.cli.commands import options
from backend.driver.compiler import Compiler
from backend.driver.passes import pass_names
from backend.frontend.assembly_source import note_included_files
from backend.text.mir_reader import read_machine_ir
from backend.text.mir_writer import format_machine_function
from isa.description.targets import load_target
from isa.source import read_text


def configure(parser: argparse.ArgumentParser) -> None:
    names = pass_names()
    parser.add_argument("input", metavar="IN.mir")
    parser.add_argument("-o", dest="output", metavar="OUT", help="write here, not to stdout")
    parser.add_argument(
        "--passes",
        type=lambda text: options.choose_passes(text, names) if text else [],
        default=[],
        metavar="A,B",
        help=f"in the order to run them, from {', '.join(names)}",
    )
    options.add_compile_options(parser)


def main(args: argparse.Namespace) -> int:
    compiler = Compiler(load_target(args.target), options.compile_options(args))
    options.watch(compiler, args)
    context, pipeline, parts = compiler.context, compiler.pipeline, []
    for number, item in enumerate(read_machine_ir(read_text(args.input), args.input, context)):
        if isinstance(item, str):
            parts.append(item)
            continue
        try:
            for name in args.passes:
                pipeline.run_named(name, item)
        except Exception as failure:
            raise pipeline.blame(item.name, failure) from failure
        parts.append(format_machine_function(item, context, compiler.printer, f".LBB{number}_"))
    note_included_files(compiler.target, "".join(parts), args.input, compiler.options.includes)
    options.report(compiler, args, {})
    options.write_text(args.output, "".join(parts))
    return 0
