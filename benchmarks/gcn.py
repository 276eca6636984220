"""Compare the `gcn` target with LLVM 19: its assembler with llvm-mc, and its code with llc's.

python benchmarks/gcn.py encodings [--only PATTERN] [--sample N]
python benchmarks/gcn.py code [--seed N] [--functions N] [--longest N]
"""

import argparse
import random
import re
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent))

from backend.driver.compiler import Compiler, Options
from isa.description.targets import load_target
from tests.oracles import call
from tests.targets import gcn_functions as functions
from tests.targets import gcn_statements as statements

ILLEGAL_SHARE = 0.03


def sampled(batches, count):
    """Of so many statements of each mnemonic, all that are legal and a few of the many others."""
    rng = random.Random(0)
    lines = [line for batch in batches for line in rng.sample(batch, min(len(batch), count))]
    verdicts = zip(lines, statements.theirs("llvm-mc-19", lines), strict=True)
    return [line for line, data in verdicts if data is not None or rng.random() < ILLEGAL_SHARE]


def encodings(args):
    target, total, accepted, differing = load_target("gcn"), 0, 0, 0
    groups = statements.statements(target)
    groups = {name: lines for name, lines in groups.items() if re.search(args.only, name)}
    batches = list(groups.values())
    for lines in [sampled(batches, args.sample)] if args.sample else batches:
        count, rows = statements.disagreements(target, "llvm-mc-19", lines)
        total, accepted, differing = total + len(lines), accepted + count, differing + len(rows)
        for line, *verdicts in rows[:5]:
            theirs, ours = (data.hex() if data else "refused" for data in verdicts)
            print(f"{line}: llvm-mc {theirs}, isaforge {ours}", flush=True)
    print(f"{len(groups)} mnemonics, {total} statements, {accepted} legal, {differing} differ")
    return differing == 0


def code(args):
    rng = random.Random(args.seed)
    text = functions.module(rng, args.functions, longest=args.longest)
    compiler = Compiler(load_target("gcn"), Options(verify=True))
    assembly = compiler.compile_module(compiler.parse(text, "random.ll"))
    call("llvm-mc-19", "-triple=amdgcn", "-mcpu=gfx900", stdin=assembly)
    with tempfile.TemporaryDirectory() as folder:
        library = functions.native(text, Path(folder))
        wrong = functions.wrong_values(compiler, text, assembly, library, rng, 8)
    for name, arguments, got, wanted in wrong[:10]:
        print(f"{name}{tuple(arguments)} gives {got}, not {wanted}")
    ours, theirs = map(functions.instructions, (assembly, functions.llc(text)))
    gains = [len(theirs[name]) - len(ours[name]) for name in ours]
    print(f"isaforge {sum(map(len, ours.values()))}, llc {sum(map(len, theirs.values()))}")
    print(f"{sum(n > 0 for n in gains)} functions shorter, {sum(n < 0 for n in gains)} longer")
    print(f"{len(wrong)} wrong values in {8 * len(ours)} calls")
    return not wrong and sum(gains) >= 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("what", choices=["encodings", "code"])
    parser.add_argument("--only", default="", help="the mnemonics to try")
    parser.add_argument("--sample", type=int, help="statements of each mnemonic; by default all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--functions", type=int, default=200)
    parser.add_argument("--longest", type=int, default=24, help="operations in one function")
    arguments = parser.parse_args()
    sys.exit(0 if {"encodings": encodings, "code": code}[arguments.what](arguments) else 1)
