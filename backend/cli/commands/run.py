"""Build a program, or load one, and simulate it."""

from __future__ import annotations

import argparse
import io
import sys
from contextlib import ExitStack

from backend.cli.commands import images, options
from backend.cli.commands.asm import address
from backend.driver.call import Exited, call_function
from backend.driver.program import SOURCE_KINDS, ProgramBuilder
from backend.driver.progress import Progress
from isa.binary.image import Image
from isa.description.targets import load_target
from isa.model.spaces import code_area
from isa.sim.simulator import ENGINES, Fault, Simulator
from isa.source import Location, error, note_input, open_output, read_bytes


def number(text: str) -> int:
    return int(text, 10) if text.lstrip("+-").isdecimal() else int(text, 0)


def extent(text: str) -> list[int]:
    sizes = [options.positive(size) for size in text.split(",")]
    if len(sizes) > 3:
        raise ValueError(text)
    return sizes


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="IN", help=".c, .ll, .ir, .mir and .s, or one image"
    )
    add = parser.add_argument_group("running").add_argument
    add("--call", metavar="F", help="call this function, and print its result")
    add("--arg", action="extend", nargs=1, metavar="N", help="an argument for it, or for a kernel")
    add("--kernel", metavar="K", help="launch this kernel, and print its buffers")
    add("--groups", type=extent, metavar="X[,Y,Z]", help="its work-groups (default: 1)")
    add("--group-size", type=extent, metavar="X[,Y,Z]", help="their size (default: one wave)")
    add("--entry", type=address, metavar="ADDRESS", help="start here instead")
    add("--max-steps", type=options.positive, metavar="N", help="fault after so many instructions")
    add("--trace", action="store_true", help="log each instruction and what it wrote, on stderr")
    add("--trace-file", metavar="FILE", help="log them here instead")
    add("--profile", action="store_true", help="print counts by function and opcode, on stderr")
    add("--engine", choices=ENGINES, default="auto", help="how to simulate (default: auto)")
    images.add_image_options(parser, "where `build` links it")
    options.add_compile_options(parser)


def _image(builder: ProgramBuilder, args: argparse.Namespace) -> Image:
    target, path, memory = builder.target, args.inputs[0], builder.target.memory
    data = read_bytes(path) if len(args.inputs) == 1 else b""
    format = images.format_of(args, path, data) if len(args.inputs) == 1 else ""
    if format != "elf" and not args.format and path.lower().endswith(SOURCE_KINDS):
        format = ""  # assembly too may start with `width = 8;`
    if not format:
        if (args.format, args.memory_width, args.load_address) != (None, None, None):
            args.usage_error("--format, --memory-width and --load-address are for one image")
        return builder.build(args.inputs, args.base, args.call or args.kernel or "", paged=True)
    image = images.read_image(target, args, path, data, format, code_area(target).start)
    if format != "elf":
        if args.call or args.kernel:
            option = "--call" if args.call else "--kernel"
            raise error(Location(path), f"a raw image has no names for {option}; use an ELF file")
        together = memory.rom is None and target.code is target.mem
        if together and not 0 <= image.entry - memory.start < memory.size:  # RAM has moved too
            last = image.segments[-1]
            last.size = max(last.size, image.entry + memory.size - last.address)
    return image


def _execute(
    simulator: Simulator, builder: ProgramBuilder, args: argparse.Namespace, stats: dict[str, int]
) -> int:
    if args.kernel:
        return _launch(simulator, args)
    if not args.call:
        return simulator.run(args.max_steps) or 0
    try:
        results = call_function(
            simulator, args.call, args.arg or [], builder.signature, args.max_steps
        )
    except Exited as exited:
        return exited.status
    for value, width in results:
        stats["run.result"], stats["run.result_bits"] = value, width
        print(value)
    return 0


def _launch(grid: Simulator, args: argparse.Namespace) -> int:
    from backend.cli.commands.kernel_arguments import Buffer, kernel_argument
    from isa.sim.lanes.launch import Grid

    assert isinstance(grid, Grid)
    values = [kernel_argument(grid.target, text) for text in args.arg or []]
    grid.launch(args.kernel, values, args.groups or 1, args.group_size, args.max_steps)
    for value in values:
        if isinstance(value, Buffer):
            print(value)
    return 0


def _check_usage(args: argparse.Namespace) -> None:
    if args.kernel and (args.call or args.entry is not None):
        args.usage_error("--kernel goes with neither --call nor --entry")
    if (args.groups or args.group_size) and not args.kernel:
        args.usage_error("--groups and --group-size need --kernel")
    if args.arg and not (args.call or args.kernel):
        args.usage_error("--arg needs --call or --kernel")
    for position, text in enumerate(args.arg or [] if args.call else []):
        try:
            args.arg[position] = number(text)
        except ValueError:
            args.usage_error(f"argument --arg: invalid number value: {text!r}")


def _machine(args: argparse.Namespace) -> type[Simulator]:
    if not args.kernel:
        return Simulator
    from isa.sim.lanes.launch import Grid

    return Grid


def main(args: argparse.Namespace) -> int:
    _check_usage(args)
    note_input("/dev/stdin")
    builder = ProgramBuilder(load_target(args.target), options.compile_options(args))
    builder.configure = lambda compiler: options.watch(compiler, args)
    image, progress, stats = _image(builder, args), Progress("running"), dict[str, int]()
    image.entry = image.entry if args.entry is None else args.entry
    quiet = args.trace or sys.stdout.isatty()  # the program's own output must not be overwritten
    with ExitStack() as files:
        trace = sys.stderr if args.trace else None
        if args.trace_file:
            # The last lines matter most, and the run may have to be killed.
            log = io.TextIOWrapper(open_output(args.trace_file), "utf-8", line_buffering=True)
            trace = files.enter_context(log)
        simulator = _machine(args)(
            builder.target,
            image,
            trace=trace,
            engine=args.engine,
            progress=None if quiet else lambda steps: progress.show(f"{steps:,} instructions"),
        )
        try:
            status = _execute(simulator, builder, args, stats)
        except Fault as fault:
            progress.clear()
            print(f"isaforge: error: {fault}", file=sys.stderr)
            status = 125
        finally:
            progress.clear()
    if args.profile:
        print(simulator.profile(), file=sys.stderr)
    options.report(builder.compiler, args, stats | simulator.counters())
    return status
