"""LLVM IR of any size, in the shapes that tend to make a compiler quadratic.

Each function in `SHAPES` takes a count, and gives a module of some ten lines for each.
"""

from __future__ import annotations

from collections.abc import Callable

DECLARATIONS = "declare i32 @get(i32)\ndeclare void @put(i32)\n"


def mixing(prefix: str, values: list[str], steps: int) -> list[str]:
    """Arithmetic that keeps all of `values` live, and replaces them by its results."""
    lines = []
    for step in range(steps):
        at, name = step * 7 % len(values), f"%{prefix}{step}"
        other = values[(at + 1 + step % 5) % len(values)] if step % 3 else str(step % 31 + 1)
        operation = ["add", "xor", "mul", "sub"][step % 4]
        lines.append(f"  {name} = {operation} i32 {values[at]}, {other}")
        if step % 8 == 7:
            lines.append(f"  store volatile i32 {name}, ptr %p")
        values[at] = name
    return lines


def function(name: str, live: int, body: Callable[[list[str]], list[str]]) -> str:
    values = [f"%v{number}" for number in range(live)]
    lines = [f"define void @{name}(ptr %p) {{", "entry:"]
    lines += [f"  {value} = load volatile i32, ptr %p" for value in values]
    lines += body(values)
    lines += [f"  store volatile i32 {value}, ptr %p" for value in values]
    return "\n".join([*lines, "  ret void", "}", ""])


def module(lines: list[str]) -> str:
    return DECLARATIONS + "\n".join(["define i32 @f(ptr %p, i32 %x) {\nentry:", *lines, "}\n"])


def many_functions(count: int) -> str:
    return "".join(
        function(f"f{n}", 8, lambda values: mixing("t", values, 100)) for n in range(count // 8)
    )


def one_block(count: int) -> str:
    return function("f", 40, lambda values: mixing("t", values, 25 * count // 2))


def many_blocks(count: int) -> str:
    def body(values: list[str]) -> list[str]:
        lines = ["  br label %b0"]
        for n in range(count):
            at, other = n * 7 % len(values), values[(n * 13 + 1) % len(values)]
            lines += [f"b{n}:", f"  %c{n} = icmp slt i32 {values[at]}, {other}"]
            lines += [f"  br i1 %c{n}, label %t{n}, label %j{n}", f"t{n}:"]
            lines += [f"  %x{n} = add i32 {values[at]}, {other}"]
            lines += [f"  store volatile i32 %x{n}, ptr %p", f"  br label %j{n}", f"j{n}:"]
            lines += [f"  %y{n} = phi i32 [{values[at]}, %b{n}], [%x{n}, %t{n}]"]
            lines += [f"  br label %b{n + 1}"]
            values[at] = f"%y{n}"
        return [*lines, f"b{count}:"]

    return function("f", max(count // 10, 2), body)


def many_live_values(count: int) -> str:
    return function("f", 2 * count, lambda values: mixing("t", values, 4 * count))


def many_calls(count: int) -> str:
    """Every result lives across all the later calls."""
    lines = [f"%v{n} = call i32 @get(i32 {n})" for n in range(count)]
    lines += [f"call void @put(i32 %v{n})" for n in range(count)]
    return module([*lines, "ret i32 0"])


def many_constants(count: int) -> str:
    lines = ["br label %b0"]
    for n in range(count):
        lines += [f"b{n}:", f"%v{n} = call i32 @get(i32 0)"]
        lines += [f"%c{n} = icmp eq i32 %v{n}, {70001 + 37 * n}"]
        lines += [f"br i1 %c{n}, label %b{n + 1}, label %bad"]
    return module([*lines, f"b{count}:", "ret i32 0", "bad:", "call void @put(i32 1)", "ret i32 1"])


def many_slots(count: int) -> str:
    lines = [f"%s{n} = alloca i32" for n in range(count)]
    for n in range(count):
        lines += [f"store i32 %x, ptr %s{n}", f"store volatile ptr %s{n}, ptr %p"]
    lines += ["%sum0 = call i32 @get(i32 0)"]
    for n in range(count):
        lines += [f"%v{n} = load i32, ptr %s{n}", f"%sum{n + 1} = add i32 %sum{n}, %v{n}"]
    return module([*lines, f"ret i32 %sum{count}"])


def many_selects(count: int) -> str:
    lines = ["%v0 = load i32, ptr %p"]
    for n in range(count):
        lines += [f"%c{n} = icmp ult i32 %v{n}, {n * 11 + 5}", f"%a{n} = xor i32 %v{n}, %x"]
        lines += [f"%v{n + 1} = select i1 %c{n}, i32 %a{n}, i32 {n}"]
    return module([*lines, f"ret i32 %v{count}"])


def clean_up_ladder(count: int) -> str:
    """Acquire things one by one, and on a failure release those so far."""
    lines = ["br label %try0"]
    for n in range(count):
        lines += [f"try{n}:", f"%v{n} = call i32 @get(i32 {n})", f"%c{n} = icmp eq i32 %v{n}, 0"]
        lines += [f"br i1 %c{n}, label %undo{n}, label %try{n + 1}"]
        lines += [f"undo{n + 1}:", f"call void @put(i32 %v{n})", f"br label %undo{n}"]
    return module([*lines, f"try{count}:", "ret i32 0", "undo0:", "ret i32 1"])


def early_returns(count: int) -> str:
    lines = ["br label %b0"]
    for n in range(count):
        lines += [f"b{n}:", f"%v{n} = load volatile i32, ptr %p", f"%c{n} = icmp slt i32 %v{n}, %x"]
        lines += [f"br i1 %c{n}, label %out, label %b{n + 1}"]
    results = "".join(f"[{n}, %b{n}], " for n in range(count))
    lines += [f"b{count}:", "br label %out", "out:", f"%r = phi i32 {results}[%x, %b{count}]"]
    return module([*lines, "ret i32 %r"])


def _interpreter(count: int, dispatch: list[str]) -> str:
    each = range(count)
    lines = ["br label %next", "next:"]
    lines += ["%pc = phi ptr [%p, %entry], " + ", ".join(f"[%pc1, %op{n}]" for n in each)]
    lines += ["%a = phi i32 [%x, %entry], " + ", ".join(f"[%a{n}, %op{n}]" for n in each)]
    lines += ["%op = load i32, ptr %pc", "%pc1 = getelementptr i32, ptr %pc, i32 1", *dispatch]
    for n in each:
        lines += [f"op{n}:", f"%p{n} = getelementptr i32, ptr %p, i32 {n}"]
        lines += [f"%v{n} = load i32, ptr %p{n}"]
        lines += [f"%a{n} = {('add', 'xor', 'sub')[n % 3]} i32 %a, %v{n}", "br label %next"]
    return module([*lines, "end:", "ret i32 %a"])


def dense_switch(count: int) -> str:
    cases = " ".join(f"i32 {n}, label %op{n}" for n in range(count))
    return _interpreter(count, [f"switch i32 %op, label %end [{cases}]"])


def sparse_switch(count: int) -> str:
    cases = " ".join(f"i32 {n * n * 13}, label %op{n}" for n in range(count))
    return _interpreter(count, [f"switch i32 %op, label %end [{cases}]"])


def falling_switch(count: int) -> str:
    """Each case runs on into the next, so every edge from the table needs a move."""
    cases = " ".join(f"i32 {n}, label %op{n}" for n in range(count))
    lines = [f"switch i32 %x, label %op{count} [{cases}]", "op0:", "%v0 = load i32, ptr %p"]
    for n in range(1, count + 1):
        lines += [f"br label %op{n}", f"op{n}:"]
        lines += [f"%a{n} = phi i32 [%x, %entry], [%v{n - 1}, %op{n - 1}]"]
        lines += [f"%v{n} = call i32 @get(i32 %a{n})"]
    return module([*lines, f"ret i32 %v{count}"])


def computed_goto(count: int) -> str:
    labels = [*(f"%op{n}" for n in range(count)), "%end"]
    addresses = ", ".join(f"ptr blockaddress(@f, {label})" for label in labels)
    dispatch = ["%at = getelementptr ptr, ptr @table, i32 %op", "%to = load ptr, ptr %at"]
    dispatch += [f"indirectbr ptr %to, [{', '.join(f'label {label}' for label in labels)}]"]
    return f"@table = constant [{count + 1} x ptr] [{addresses}]\n" + _interpreter(count, dispatch)


def _loop_head(n: int, before: str, latch: str) -> list[str]:
    return [
        f"head{n}:",
        f"%i{n} = phi i32 [0, %{before}], [%j{n}, %{latch}]",
        f"%p{n} = getelementptr i32, ptr %p, i32 %i{n}",
        f"store volatile i32 %x, ptr %p{n}",
    ]


def _loop_end(n: int, after: str) -> list[str]:
    lines = [f"%j{n} = add i32 %i{n}, 1", f"%c{n} = icmp eq i32 %j{n}, %x"]
    return [*lines, f"br i1 %c{n}, label %{after}, label %head{n}"]


def many_loops(count: int) -> str:
    lines = ["br label %head0"]
    for n in range(count):
        lines += _loop_head(n, f"head{n - 1}" if n else "entry", f"head{n}")
        lines += _loop_end(n, f"head{n + 1}")
    return module([*lines, f"head{count}:", "ret i32 0"])


def deep_nest(count: int) -> str:
    lines = ["br label %head0"]
    for n in range(count):
        lines += _loop_head(n, f"head{n - 1}" if n else "entry", f"latch{n}")
        lines += [f"br label %head{n + 1}", f"latch{n}:"]
        lines += _loop_end(n, f"latch{n - 1}" if n else "out")
    return module([*lines, f"head{count}:", f"br label %latch{count - 1}", "out:", "ret i32 0"])


SHAPES: list[Callable[[int], str]] = [
    many_functions,
    one_block,
    many_blocks,
    many_live_values,
    many_calls,
    many_constants,
    many_slots,
    many_selects,
    clean_up_ladder,
    early_returns,
    dense_switch,
    sparse_switch,
    falling_switch,
    computed_goto,
    many_loops,
    deep_nest,
]
