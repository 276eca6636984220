"""Arithmetic on `gcn`: its values against this computer's, and its length against llc's.

python benchmarks/gcn_arithmetic.py mixed [--seed N] [--functions N] [--longest N]
python benchmarks/gcn_arithmetic.py values [--seed N] [--trials N]
"""

import argparse
import random
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent))

from backend.driver.compiler import Compiler, Options
from isa.description.targets import load_target
from tests.oracles import call
from tests.targets import gcn_arithmetic as arithmetic
from tests.targets import gcn_functions as functions
from tests.targets import gcn_mixed

CALLS = 4  # of each function


def mixed(compiler, rng, args):
    text = gcn_mixed.module(rng, args.functions, args.longest)
    assembly = compiler.compile_module(compiler.parse(text, "random.ll"))
    call("llvm-mc-19", "-triple=amdgcn", "-mcpu=gfx900", stdin=assembly)
    wrong = gcn_mixed.wrong_values(compiler, text, assembly, rng, CALLS)
    for name, arguments, got, wanted in wrong[:10]:
        print(f"{name}{tuple(arguments)} gives {got:#x} for {wanted:#x}, or stores other values")
    ours, theirs = map(functions.instructions, (assembly, functions.llc(text)))
    gains = [len(theirs[name]) - len(ours[name]) for name in ours]
    print(f"isaforge {sum(map(len, ours.values()))}, llc {sum(map(len, theirs.values()))}")
    print(f"{sum(n > 0 for n in gains)} functions shorter, {sum(n < 0 for n in gains)} longer")
    print(f"{len(wrong)} wrong in {CALLS * len(ours)} calls")
    return not wrong and sum(gains) >= 0


def values(compiler, rng, args):
    with tempfile.TemporaryDirectory() as folder:
        wrong = arithmetic.wrong_values(compiler, Path(folder), rng, args.trials)
    for name, operands, error, got, wanted in wrong[:10]:
        print(f"{name}({', '.join(operands)}) with estimates off by {error}: {got}, not {wanted}")
    shares = len(arithmetic.OPERATIONS) + (arithmetic.EMPHASIS - 1) * len(arithmetic.ESTIMATED)
    print(f"{len(wrong)} wrong in {shares * args.trials} calls")
    return not wrong


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("what", choices=["mixed", "values"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--functions", type=int, default=200)
    parser.add_argument("--longest", type=int, default=16, help="operations in one function")
    parser.add_argument("--trials", type=int, default=1000, help="of each operation, at least")
    given = parser.parse_args()
    run = {"mixed": mixed, "values": values}[given.what]
    gcn = Compiler(load_target("gcn"), Options(verify=True))
    sys.exit(0 if run(gcn, random.Random(given.seed), given) else 1)
