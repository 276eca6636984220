"""Check that kernels give the host's buffers in the simulator, as llc's code and as ours.

python benchmarks/gcn_kernels.py [--seed N] [--kernels N] [--code llc|ours] [--keep FOLDER]
"""

import argparse
import random
import re
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent))

import isa
from backend.driver.compiler import Compiler, Options
from tests.oracles import call
from tests.targets import gcn_kernels as kernels
from tests.targets.random_kernels import FEATURES


def launches(args):
    rng = random.Random(args.seed)
    yield from (("six", launch) for launch in kernels.six(rng))
    yield from (("more", launch) for launch in kernels.more(rng))
    for number in range(args.kernels):
        rng = random.Random(f"{args.seed}.{number}")
        yield "random", kernels.random_launch(rng, f"k{number}", args.features)


def assembly_by(maker, compiler, name, text):
    if maker == "llc":
        return kernels.llc(text)
    assembly = compiler.compile_module(compiler.parse(text, f"{name}.ll"))
    call("llvm-mc-19", "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx900", stdin=assembly)
    return assembly


def campaign(args, folder):
    target, makers = isa.load_target(args.target), [args.code] if args.code else ["llc", "ours"]
    compiler = Compiler(target, Options(verify=True)) if "ours" in makers else None
    tried, right, lengths, seconds = Counter(), Counter(), Counter(), 0.0
    for sort, launch in launches(args):
        if not re.search(args.only, launch.name):
            continue
        text, wanted = kernels.device_ir(launch), kernels.on_host(launch, folder)
        (folder / f"{launch.name}.cl").write_text(launch.source)
        (folder / f"{launch.name}.ll").write_text(text)
        tried[sort] += 1
        for maker in makers:
            try:
                assembly = assembly_by(maker, compiler, launch.name, text)
                (folder / f"{launch.name}.{maker}.s").write_text(assembly)
                start = time.process_time()
                problem = kernels.difference(kernels.simulated(target, launch, assembly), wanted)
                seconds += time.process_time() - start
                lengths[sort, maker] += kernels.length(assembly)
            except Exception as failure:  # a refusal, a fault or a crash: each is a finding
                problem = f"{type(failure).__name__}: {str(failure)[:300]}"
            right[sort, maker] += not problem
            if problem:
                print(f"{launch.name}, {maker}: {problem}", flush=True)
    for sort, maker in sorted(right):
        counts = f"{right[sort, maker]} of {tried[sort]} right"
        print(f"{sort:<7}{maker:<5}{counts}, {lengths[sort, maker]} instructions")
    for sort in sorted(tried) if len(makers) == 2 else []:
        ratio = lengths[sort, "ours"] / max(lengths[sort, "llc"], 1)
        print(f"{sort:<7}ours are {ratio:.3f} times llc's instructions, waits and no-ops aside")
    print(f"{seconds:.1f} s of CPU to assemble and simulate")
    return all(count == tried[sort] for (sort, _), count in right.items())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--kernels", type=int, default=300, help="how many random ones")
    parser.add_argument("--only", default="", help="a pattern for the names of those to run")
    parser.add_argument("--features", nargs="*", choices=FEATURES, default=FEATURES)
    parser.add_argument("--code", choices=["llc", "ours"], help="by default, both")
    parser.add_argument("--target", default="gcn")
    parser.add_argument("--keep", type=Path, help="a folder for each kernel's source and code")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        kept = arguments.keep or Path(scratch)
        kept.mkdir(exist_ok=True)
        sys.exit(0 if campaign(arguments, kept.resolve()) else 1)
