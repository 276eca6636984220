"""Write target files for plain CPUs with a random mix of ordinary quirks.

Without quirks a machine is much like `quirks/quirk16.yaml`. With any mix that `clash` allows, it is
one on which C can run, given a clever enough compiler. Opcodes are assigned last, as a prefix code,
so no two encodings overlap.
"""

import json
from dataclasses import dataclass
from random import Random

# A machine has at most one quirk of each group.
GROUPS = {
    "registers": "three_registers many_registers",
    "zero": "zero_register",
    "banks": "own_stack_pointer push_pop_only address_registers",
    "stack": "push_and_pop post_decrement upward_stack",
    "returns": "link_register link_and_count odd_link move_to_pc return_stack",
    "arguments": "no_arguments one_argument reserved_registers",
    "constants": "add_and_double literal_loads low_high narrow_source two_halves"
    " flags_under_constant parentheses_mean_memory requires_immediate keyword_operand",
    "conditions": "compare_and_skip condition_fields status_bits kept_flag compare_and_branch"
    " set_and_branch few_conditions",
    "reach": "register_branches short_branches narrow_absolute_jump aligned_indirect_jump",
    "sums": "carry_flag carry_in_register trapping_add",
    "products": "no_multiply product_register high_product product_in_frame_pointer"
    " product_in_reserved",
    "quotients": "divide divide_that_faults",
    "operands": "two_address requires_not_register",
    "shifts": "single_shifts no_arithmetic_shift",
    "offsets": "tiny_offsets no_offsets",
    "loads": "indexed_signed_byte aligned_words requires_distinct_load no_halfwords post_increment",
    "select": "conditional_move",
    "system": "halt_drops_status print_from_memory",
}
GROUP_OF = {name: group for group, names in GROUPS.items() for name in names.split()}
QUIRKS = list(GROUP_OF)
MOST_QUIRKS = 6

_ONLY_32_BITS = {"many_registers", "no_halfwords"}
_WITHOUT_FLAGS = "compare_and_skip condition_fields compare_and_branch set_and_branch"
# No quirk on the left goes with one on the right.
_EXCLUSIONS = [
    ("flags_under_constant keyword_operand carry_flag conditional_move", _WITHOUT_FLAGS),
    ("three_registers", "carry_in_register product_in_reserved reserved_registers"),
    ("three_registers", "product_in_frame_pointer"),
    ("aligned_indirect_jump", "odd_link move_to_pc"),
    ("kept_flag", "single_shifts"),
    ("address_registers", "requires_distinct_load"),
]
_RELATIONS = {
    "eq": "{a} == {b}",
    "ne": "{a} != {b}",
    "lt": "signed({a}) < signed({b})",
    "ge": "signed({a}) >= signed({b})",
    "lo": "{a} < {b}",
    "hs": "{a} >= {b}",
}


def clash(quirks, word):
    """Why these quirks do not go together; empty if they do."""
    for number, name in enumerate(quirks):
        if name not in GROUP_OF:
            return f"there is no quirk '{name}'; there are {', '.join(QUIRKS)}"
        if name in _ONLY_32_BITS and word != 32:
            return f"{name} needs a word of 32 bits"
        for other in quirks[:number]:
            pair = {name, other}
            apart = any(pair & {*a.split()} and pair & {*b.split()} for a, b in _EXCLUSIONS)
            if apart or GROUP_OF[name] == GROUP_OF[other]:
                return f"{other} and {name} do not go together"
    return ""


@dataclass(frozen=True)
class Machine:
    """These three fix the whole description."""

    word: int
    endian: str
    quirks: tuple

    def __str__(self):
        return f"{self.word}-bit {self.endian}-endian, {','.join(self.quirks) or 'plain'}"

    def text(self):
        return _Description(self).text()


def machine(seed, quirks=None, word=None, endian=None):
    """The seed chooses whatever is not given."""
    rng = Random(f"machine {seed}")
    drawn = rng.choice((16, 32)), rng.choice(("little", "big"))
    word = word or (32 if _ONLY_32_BITS & {*(quirks or ())} else drawn[0])
    if quirks is None:
        quirks, count = [], rng.randint(1, MOST_QUIRKS)
        for name in rng.sample(QUIRKS, len(QUIRKS)):
            if len(quirks) < count and not clash([*quirks, name], word):
                quirks.append(name)
    if reason := clash(list(quirks), word):
        raise ValueError(reason)
    return Machine(word, endian or drawn[1], tuple(sorted(quirks, key=QUIRKS.index)))


def _flow(value):
    """YAML on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_flow(item)}" for key, item in value.items()) + "}"
    text = str(value)
    plain = text.replace(" ", "").replace("_", "").replace("..", "").isalnum()
    return text if plain else json.dumps(value)


class _Description:
    """An instruction is one word, and one with an operand of the type `whole` has a second."""

    def __init__(self, machine):
        self.machine, self.word, self.step = machine, machine.word, machine.word // 8
        self.mem, self.top = f"mem{self.word}", self.word - 1
        self.registers, self.types, self.operators, self.instructions = {}, {}, {}, {}
        self.field_bits = {}  # of each class and type
        self.abi = {"stack": "sp"}
        if self.word == 16:
            self.memory = {"start": "0x100", "size": "0xfe00", "stack": "4K"}
            self.memory |= {"output": "0xff00", "exit": "0xff02"}
        else:
            self.memory = {"start": "0x10000", "size": "4M", "stack": "512K"}
            self.memory |= {"output": "0xffffff00", "exit": "0xffffff04"}
        self._register_file()
        self._operand_types()
        self._arithmetic()
        self._shifts()
        self._products()
        self._constants()
        self._loads_and_stores()
        self._stack()
        self._branches()
        self._calls()
        self._system()

    def has(self, *names):
        assert {*names} <= {*QUIRKS}
        return any(name in self.machine.quirks for name in names)

    def add_class(self, name, names, **more):
        self.registers[name] = {"names": " ".join(names), "codes": f"0..{len(names) - 1}", **more}
        self.field_bits[name] = (len(names) - 1).bit_length()

    def add_type(self, name, sign, bits, **more):
        self.types[name] = {sign: bits, **more}
        self.field_bits[name] = bits - (more.get("align", 1).bit_length() - 1)

    def add(self, name, operands, does, **more):
        """`operands` is like "rd ra n:small", where the default is a general register."""
        typed = dict((one + ":gpr").split(":")[:2] for one in operands.split())
        self.instructions[name] = {"operands": typed, **more, "does": does}

    # Registers

    def _register_file(self):
        own_stack = self.has("own_stack_pointer", "push_pop_only", "address_registers")
        linked = self.has("link_register", "odd_link", "move_to_pc")
        special = ["zero"] * self.has("zero_register") + ["lr"] * linked + ["sp"] * (not own_stack)
        count = (16 if self.has("many_registers") else 8) - len(special)
        general = [f"r{n}" for n in range(3 if self.has("three_registers") else count)]
        self.general, self.gpr = general, general + special
        wired = {"hardwired": {"zero": 0}} if self.has("zero_register") else {}
        self.add_class("gpr", self.gpr, **wired)
        self.base = "gpr"
        passing = 3 if self.has("carry_in_register") else min(len(general) - 1, 4)
        passing = min(passing, len(general) - 2) if len(general) > 3 else passing
        preserved = general[passing + self.has("carry_in_register") :]
        arguments = general[: 1 if self.has("one_argument", "three_registers") else passing]
        self.abi |= {"frame": general[-1], "results": " ".join(general[:passing])}
        self.abi["arguments"] = [] if self.has("no_arguments") else " ".join(arguments)
        if self.has("reserved_registers", "product_in_reserved"):
            self.reserved = self.abi["reserved"] = general[-2]
            preserved = [name for name in preserved if name != self.reserved]
        if self.has("address_registers"):
            self.add_class("address", ["a0", "a1", "a2", "sp"])
            self.base, self.abi["frame"] = "address", "a2"
            preserved.append("a2")
        elif own_stack:
            self.registers["stack"] = "sp"
        self.abi["preserved"] = " ".join(preserved)
        if linked or self.has("link_and_count"):
            self.abi["link"] = "lr"
        self.flags = {}  # how to name each, as a place or a value
        if self.has("status_bits"):
            self.registers["status"] = "sr"
            self.flags = {"Z": "sr[0]", "N": "sr[1]", "B": "sr[2]", "V": "sr[3]"}
        elif not self.has(*_WITHOUT_FLAGS.split()):
            self.registers["flags"] = {"bits": 1, "names": "Z L B"}
            self.flags = {name: name for name in "ZLB"}

    def _operand_types(self):
        narrow, step = self.word == 16, self.step
        self.add_type("small", "signed", 5 if narrow else 12)
        self.add_type("count", "unsigned", self.top.bit_length())
        self.add_type("half", "signed", self.word // 2)
        self.add_type("unsigned_half", "unsigned", self.word // 2)
        self.add_type("whole", "unsigned", self.word)
        reach = 7 if self.has("short_branches") else 10 if narrow else 16
        self.add_type("near", "signed", reach, align=step, relative=step)

    # Arithmetic

    def setting(self, **values):
        """Statements that set those of the flags that the machine has."""
        known = [name for name in values if name in self.flags]
        return "".join(f"; {self.flags[name]} = {values[name]}" for name in known)

    def alu(self, name, does, **more):
        """`does` reads `ra` and `rb`."""
        if self.has("two_address"):
            self.add(name, "rd rb", does.replace("(ra", "(rd").replace(" ra", " rd"), **more)
        else:
            self.add(name, "rd ra rb", does, **more)

    def _status(self, value, **more):
        if not self.has("status_bits"):
            return ""
        return self.setting(Z=f"({value}) == 0", N=f"({value})[{self.top}]", **more)

    def _arithmetic(self):
        def carried(other):
            return f"; r3 = zext(carry(ra, {other}))" if self.has("carry_in_register") else ""

        sums = self._status("ra + rb", B="carry(ra, rb)", V="overflow(ra, rb)") + carried("rb")
        differences = self._status("ra - rb", B="ra < rb", V="overflow(ra, ~rb, 1)")
        if self.has("kept_flag"):
            sums += "; Z = Z and ra + rb == 0"
        if self.has("carry_flag"):
            below = self.flags["B"]
            if not self.has("status_bits"):
                sums += self.setting(B="carry(ra, rb)")
                differences += self.setting(B="ra < rb")
            self.alu("adc", f"rd = ra + rb + {below}" + self.setting(B=f"carry(ra, rb, {below})"))
            borrow = self.setting(B=f"not carry(ra, ~rb, not {below})")
            self.alu("sbc", f"rd = ra - rb - {below}{borrow}")
        self.alu("add", f"rd = ra + rb{sums}")
        limited = {"requires": "rb is not r0"} if self.has("requires_not_register") else {}
        self.alu("sub", f"rd = ra - rb{differences}", **limited)
        for name, sign in (("and", "&"), ("or", "|"), ("xor", "^")):
            self.alu(name, f"rd = ra {sign} rb" + self._status(f"ra {sign} rb"))
        if self.has("trapping_add"):
            self.alu("addv", "if overflow(ra, rb): fault()\nrd = ra + rb")
            self.alu("subv", "if overflow(ra, ~rb, 1): fault()\nelse: rd = ra - rb")
        if not self.has("literal_loads", "low_high"):
            zero = self.setting(Z="ra + n == 0") if self.has("status_bits") else ""
            self.add("addi", "rd ra n:small", f"rd = ra + n{zero}{carried('n')}")
        self.add("mov", "rd ra", "rd = ra")
        if self.has("conditional_move"):
            self.alu("sel", f"rd = ra if {self.flags['B']} else rb")

    def _shifts(self):
        shifts = {"shl": "ra <<", "shr": "ra >>", "sar": "signed(ra) >>"}
        if self.has("no_arithmetic_shift"):
            del shifts["sar"]
        amount = f"zext(rb[{self.top.bit_length() - 1}:0], {self.word})"
        for name, shift in shifts.items():
            if self.has("single_shifts"):
                self.add(name, "rd ra", f"rd = {shift} 1")
                continue
            does = f"rd = {shift} {amount}"
            if self.has("kept_flag"):
                out = f"(ra << by - 1)[{self.top}]" if name == "shl" else "(ra >> by - 1)[0]"
                does = f"by = {amount}; rd = {shift} by; B = B if by == 0 else {out}"
            self.alu(name, does)
            if not self.has("low_high"):
                self.add(f"{name}i", "rd ra n:count", f"rd = {shift} n")

    def _products(self):
        high = ""
        if self.has("high_product"):
            self.registers["product"] = high = "ph"
            self.add("mfh", "rd", "rd = ph")
        elif self.has("product_in_frame_pointer"):
            high = self.abi["frame"]
        elif self.has("product_in_reserved"):
            high = self.reserved
        if self.has("product_register"):
            self.registers["product"] = "pl"
            self.add("mul", "ra rb", "pl = ra * rb")
            self.add("mfl", "rd", "rd = pl")
        elif not self.has("no_multiply"):
            self.alu("mul", "rd = ra * rb" + (f"; {high} = mulh(ra, rb)" if high else ""))
        if self.has("divide"):
            self.alu("divu", "rd = ra // rb")
            self.alu("div", "rd = signed(ra) // signed(rb)")
        elif self.has("divide_that_faults"):
            self.alu("divu", "if rb == 0: fault()\nelse: rd = ra // rb")

    # Constants

    def operator(self, name, value):
        self.operators[name] = {"asm": f"{name}($x)", "value": value}

    def _constants(self):
        half, top = self.word // 2, self.top
        upper, lower = f"[{top}:{half}]", f"[{half - 1}:0]"
        if self.has("low_high", "flags_under_constant"):
            self.operator("hi", f"x{upper}")
            self.operator("lo", f"x{lower}")
        if self.has("add_and_double"):
            self.add("clr", "rd", "rd = 0")
            digit = self.word // 4
            for n in range(4):
                self.operator(f"d{n}", f"x[{digit * (n + 1) - 1}:{digit * n}]")
        elif self.has("literal_loads"):
            reach = 9 if self.word == 16 else 12
            self.add_type("literal", "unsigned", reach, align=self.step, relative=self.step)
            self.add("ldc", "rd n:literal", f"rd = {self.mem}[n]")
        elif self.has("low_high"):
            self.add("ldl", "rd n:unsigned_half", f"rd{lower} = n")
            self.add("ldu", "rd n:unsigned_half", f"rd{upper} = n")
        elif self.has("parentheses_mean_memory"):
            self.add("ldm", "rd n:whole", f"rd = {self.mem}[n]", asm="ld $rd, ($n)")
            self.add("ldl", "rd n:unsigned_half", "rd = n", asm="ld $rd, $n")
            self.add("ldu", "rd n:unsigned_half", f"rd{upper} = n")
        elif self.has("two_halves", "flags_under_constant"):
            flags = self.setting(Z="rd | n == 0", B=0) if self.has("flags_under_constant") else ""
            self.add("lui", "rd n:unsigned_half", f"rd = n << {half}")
            self.add("ori", "rd n:unsigned_half", f"rd = rd | n{flags}")
        elif self.has("narrow_source"):
            self.operator("hi", f"(x + {1 << half - 1:#x}){upper}")
            self.operator("lo", f"sext(x{lower})")
            self.add_class("base", [*self.general, *self.gpr[-1:] * ("sp" in self.gpr)][-4:])
            self.add("lui", "rd n:unsigned_half", f"rd = n << {half}")
            self.add("addw", "rd ra:base n:half", "rd = ra + n")
        else:
            self.add("li", "rd n:whole", "rd = n")
        if "li" in self.instructions or self.has("narrow_source", "flags_under_constant"):
            limited = {"requires": "n != -1"} if self.has("requires_immediate") else {}
            self.add("ldi", "rd n:half", "rd = n", **limited)
        if self.has("keyword_operand"):  # every fuzzed program has a variable of this name
            flags = f"rd = zext(concat({self.flags['Z']}, {self.flags['B']}))"
            self.add("rdf", "rd", flags, asm="li $rd, result")

    # Memory

    def _loads_and_stores(self):
        base = f"ra:{self.base}"
        operands, place, syntax = f"rd {base} n:small", "ra + n", "[$ra + $n]"
        if self.has("tiny_offsets"):
            self.add_type("offset", "unsigned", self.step.bit_length())
            operands = f"rd {base} n:offset"
        elif self.has("no_offsets"):
            operands, place, syntax = f"rd {base}", "ra", "[$ra]"
        sizes = {"": self.word, "b": 8}
        if self.word == 32 and not self.has("no_halfwords"):
            sizes["h"] = 16
        for suffix, bits in sizes.items():
            aligned = self.has("aligned_words") and bits > 8
            cell = f"mem{bits}[({place}) & ~{bits // 8 - 1}]" if aligned else f"mem{bits}[{place}]"
            asm = f"$name $rd, {syntax}"
            limited = {"requires": "rd is not ra"} if self.has("requires_distinct_load") else {}
            self.add(f"ld{suffix}", operands, f"rd = {cell}", asm=asm, **limited)
            self.add(f"st{suffix}", operands, f"{cell} = rd", asm=asm)
        if self.has("indexed_signed_byte"):
            self.add(
                "ldsx", f"rd {base} rb", "rd = sext(mem8[ra + rb])", asm="ldsx $rd, [$ra + $rb]"
            )
        if self.has("post_increment"):
            onward = f"ra = ra + {self.step}"
            self.add("ldp", f"rd {base}", f"{onward}; rd = {self.mem}[ra]", asm="ldp $rd, [$ra]+")
            self.add("stp", f"rd {base}", f"{onward}; {self.mem}[ra] = rd", asm="stp $rd, [$ra]+")
        if self.has("address_registers"):
            self.add("mta", "rd:address ra", "rd = ra")
            self.add("mfa", "rd ra:address", "rd = ra")
            self.add("adda", "rd:address ra", "rd = rd + ra")
            self.add("lea", "rd:address ra:address n:half", "rd = ra + n")
            if "li" in self.instructions:
                self.add("la", "rd:address n:whole", "rd = n")

    def push(self, value):
        step, upward = self.step, self.has("upward_stack")
        place = "sp" if upward or self.has("post_decrement") else f"sp - {step}"
        return f"{self.mem}[{place}] = {value}; sp = sp {'+' if upward else '-'} {step}"

    def pop(self, into):
        step, upward = self.step, self.has("upward_stack")
        place = f"sp - {step}" if upward else f"sp + {step}" if self.has("post_decrement") else "sp"
        return f"sp = sp {'-' if upward else '+'} {step}; {into} = {self.mem}[{place}]"

    def _stack(self):
        if self.has("push_and_pop", "post_decrement", "upward_stack", "push_pop_only"):
            self.add("push", "ra", self.push("ra"))
            self.add("pop", "ra", self.pop("ra"))
        if self.has("own_stack_pointer"):
            sign = "signed" if self.has("upward_stack") else "unsigned"
            self.add_type("local", sign, 6 if self.word == 16 else 10, align=self.step)
            asm = "$name $rd, [sp + $n]"
            self.add("lds", "rd n:local", f"rd = {self.mem}[sp + n]", asm=asm)
            self.add("sts", "rd n:local", f"{self.mem}[sp + n] = rd", asm=asm)
            self.add("lea", "rd n:local", "rd = sp + n", asm=asm)
        if self.has("push_pop_only"):
            self.add("getsp", "rd", "rd = sp")
        if self.has("own_stack_pointer", "push_pop_only"):
            self.add("setsp", "ra", "sp = ra")
        if self.has("own_stack_pointer", "push_pop_only", "literal_loads", "low_high"):
            self.add("addsp", "n:half", "sp = sp + n")

    # Control

    def branch(self, name, operands, taken, reach="near"):
        to = "to" if self.has("register_branches") else f"to:{reach}"
        self.add(name, f"{operands} {to}", f"pc = to if {taken} else next")

    def _branches(self):
        relations = {name: text.format(a="ra", b="rb") for name, text in _RELATIONS.items()}
        if self.has("compare_and_skip"):
            for name, holds in relations.items():
                self.add(f"sk{name}", "ra rb", f"pc = next + {self.step} if {holds} else next")
        elif self.has("compare_and_branch"):
            reach = min(self.types["near"]["signed"], 7 if self.word == 16 else 13)
            self.add_type("close", "signed", reach, align=self.step, relative=self.step)
            for name, holds in relations.items():
                self.branch(f"b{name}", "ra rb", holds, "close")
        elif self.has("set_and_branch"):
            self.alu("slt", f"rd = {relations['lt']}")
            self.alu("slo", f"rd = {relations['lo']}")
            self.branch("bz", "ra", "ra == 0")
            self.branch("bnz", "ra", "ra != 0")
        elif self.has("condition_fields"):
            self._condition_fields(relations)
        else:
            less = "sr[1] != sr[3]" if self.has("status_bits") else "L"
            sets = self.setting(Z="ra == rb", L=relations["lt"], B="ra < rb")
            sets += self.setting(N=f"(ra - rb)[{self.top}]", V="overflow(ra, ~rb, 1)")
            self.add("cmp", "ra rb", sets.removeprefix("; "))
            tests = [
                ("eq", "ne", self.flags["Z"]),
                ("lt", "ge", less),
                ("lo", "hs", self.flags["B"]),
            ]
            for name, opposite, taken in tests:
                self.branch(f"b{name}", "", taken)
                if not self.has("few_conditions"):
                    self.branch(f"b{opposite}", "", f"not ({taken})")

    def _condition_fields(self, relations):
        self.registers["condition"] = "cr"
        self.types["field"] = {"names": {f"c{n}": n for n in range(4)}}
        self.field_bits["field"] = 2
        for name, less in (("cmp", relations["lt"]), ("cmpu", relations["lo"])):
            outcome = f"concat({less}, concat({less.replace('<', '>')}, ra == rb))"
            does = f"cr = cr & ~(15 << 4 * c) | zext({outcome}, {self.word}) << 4 * c"
            self.add(name, "c:field ra rb", does)
        for bit, (name, opposite) in enumerate((("eq", "ne"), ("gt", "le"), ("lt", "ge"))):
            self.branch(f"b{name}", "c:field", f"cr[4 * c + {bit}]")
            self.branch(f"b{opposite}", "c:field", f"not cr[4 * c + {bit}]")

    def _calls(self):
        save, back, through = self.push("next"), self.pop("pc"), "ra"
        if "link" in self.abi:
            save, back = "lr = next | 1" if self.has("odd_link") else "lr = next", "pc = lr"
        elif self.has("return_stack"):
            self.registers["returns"] = "h0..h15"
            down = "for i in range(15): returns[i + 1] = returns[i]\nh0 = "
            up = "for i in range(15): returns[i] = returns[i + 1]\n"
            save, back = f"{down}next", f"{up}pc = h0"
            self.add("rpush", "ra", f"{down}ra")
            self.add("rpop", "ra", f"{up}ra = h0")
        if self.has("link_and_count"):
            self.registers["special"], through = "lr ctr", "ctr"
            self.add("mflr", "rd", "rd = lr")
            self.add("mtlr", "ra", "lr = ra")
            self.add("mtctr", "ra", "ctr = ra")
        operand = "ra" if through == "ra" else ""
        if self.has("odd_link", "aligned_indirect_jump"):
            through += f" & ~{1 if self.has('odd_link') else 2 * self.step - 1}"
        self.add("callr", operand, f"{save}; pc = {through}")
        if self.has("move_to_pc"):
            self.add_class("any", [*self.gpr, "pc"], pc={"pc": self.step})
            self.add("mov", "rd:any ra:any", "rd = ra")
        else:
            self.add("jmpr", operand, f"pc = {through}")
            if not self.has("odd_link"):
                self.add("ret", "", back)
        if not self.has("register_branches"):
            far = "whole"
            if self.has("narrow_absolute_jump"):
                far = "absolute"
                self.add_type(far, "unsigned", 15 if self.word == 16 else 24)
                self.memory["size"] = "0x7f00" if self.word == 16 else self.memory["size"]
            self.add("bra", "to:near", "pc = to")
            self.add("jmp", f"to:{far}", "pc = to")
            self.add("call", f"to:{far}", f"{save}; pc = to")

    def _system(self):
        if self.has("halt_drops_status"):
            self.add("halt", "", "exit(0)")
        if self.has("print_from_memory"):
            del self.memory["output"]
            self.add("outm", "ra", "putchar(mem8[ra])")
            self.add("out", "ra", "putchar(ra)")

    # The file

    def _encodings(self):
        """The shortest opcodes go first, each after the last: a canonical prefix code."""
        fields, lengths = {}, {}
        for name, instruction in self.instructions.items():
            sizes = {one: self.field_bits[kind] for one, kind in instruction["operands"].items()}
            first = [one for one, bits in sizes.items() if bits < self.word - 1]
            lengths[name] = self.word - sum(sizes[one] for one in first)
            second = [
                f"| {'0 ' * (self.word - sizes[one])}{one}" for one in sizes if one not in first
            ]
            fields[name] = first + second
        encodings, taken = {}, 1 << self.word - min(lengths.values())  # zeros are no instruction
        for name in sorted(lengths, key=lengths.get):
            spare = self.word - lengths[name]
            encodings[name] = " ".join([f"{taken >> spare:0{lengths[name]}b}", *fields[name]])
            taken += 1 << spare
        assert taken <= 1 << self.word, f"{self.machine} has run out of opcodes"
        return encodings

    def text(self):
        encodings = self._encodings()
        used = {kind for one in self.instructions.values() for kind in one["operands"].values()}
        instructions = {
            name: {key: value for key, value in {**one, "bits": encodings[name]}.items() if value}
            for name, one in self.instructions.items()
        }
        sections = {
            "registers": self.registers,
            "abi": self.abi,
            "memory": self.memory,
            "operands": {name: kind for name, kind in self.types.items() if name in used},
            "operators": self.operators,
            "instructions": instructions,
        }
        lines = [f"# {self.machine}", "format: 1", f"word: {self.word}"]
        lines += [f"endian: {self.machine.endian}", 'comment: ";"']
        for title, entries in sections.items():
            lines += ["", f"{title}:"] if entries else []
            lines += [f"  {name}: {_flow(entry)}" for name, entry in entries.items()]
        return "\n".join(lines) + "\n"
