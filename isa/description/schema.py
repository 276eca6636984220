"""The shape of a target file, as pydantic models over the trees of `isa.description.yaml_tree`.

Text passes through validation as the same object, so it keeps its place in the file. Every key is
optional here, because a file may inherit it; the loader asks for what is missing after merging.
"""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    WithJsonSchema,
    model_validator,
)

from isa.description.yaml_tree import Entries, Findings, Items, Node, Text, text_at
from isa.source import Location, error, suggest

_SCALAR: dict[str, Any] = {"type": ["string", "number", "boolean"]}
_SCALARS: dict[str, Any] = {"anyOf": [_SCALAR, {"type": "array", "items": _SCALAR}]}
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def _text(value: object) -> Text:
    if not isinstance(value, Text):
        found = "a list" if isinstance(value, list) else "a mapping"
        raise ValueError(f"expected text, but YAML reads this as {found}; put it in quotes")
    return value


def _lines(value: object) -> list[Text]:
    return [_text(item) for item in (value if isinstance(value, list) else [value])]


def _words(value: object) -> list[Text]:
    return [
        text_at(found[0], line.place(0, found.start()))
        for line in _lines(value)
        for found in re.finditer(r"[^\s,]+", line)
    ]


def _joined(value: object) -> Text:
    lines = _lines(value)
    text = text_at("\n".join(lines), lines[0].where if lines else Location())
    text.items = tuple(item.place(n) for item in lines for n in range(item.count("\n") + 1))
    return text


def _number(value: object) -> int:
    found = re.fullmatch(
        r"([-+]?)(0x[\da-f_]{1,40}|0b[01_]{1,160}|\d[\d_]{0,40}) ?(?:([kmg])(?:i?b)?)?",
        _text(value).strip().lower(),
    )
    digits = found[2].replace("_", "") if found else ""
    if not found or digits in ("0x", "0b"):
        raise ValueError(f"expected a number, not '{str(value)[:40]}'")
    size = int(digits, 0 if digits[1:2] in ("x", "b") else 10)
    size <<= {"k": 10, "m": 20, "g": 30}.get(found[3], 0)
    return -size if found[1] == "-" else size


def number(text: Text) -> int:
    """Decimal, `0x` or `0b`, perhaps with K, M or G."""
    try:
        return _number(text)
    except ValueError as failure:
        raise error(text.where, str(failure)) from None


def is_number(text: Text) -> bool:
    try:
        _number(text)
    except ValueError:
        return False
    return True


def _flag(value: object) -> bool:
    truth = _TRUTHS.get(_text(value).lower())
    if truth is None:
        raise ValueError(f"expected true or false, not '{str(value)[:40]}'")
    return truth


def _between(low: int, high: int) -> PlainValidator:
    def check(value: object) -> int:
        if not low <= _number(value) <= high:
            raise ValueError(f"expected a number from {low} to {high}")
        return _number(value)

    return PlainValidator(check)


def _one_of(*choices: str) -> PlainValidator:
    def check(value: object) -> str:
        word = _text(value).lower()
        if word not in choices:
            raise ValueError(f"expected {' or '.join(choices)}, not '{word[:40]}'")
        return word

    return PlainValidator(check)


def _mapping(value: object) -> object:
    """A section with nothing under it is empty."""
    return Entries() if value == "" else value


def _short_for(key: str) -> Any:
    """Lets text or a list stand for a mapping with only that key."""
    return lambda value: value if isinstance(value, dict) else {key: value}


_INTEGER = WithJsonSchema({"type": ["integer", "string"]})
Scalar = Annotated[Text, PlainValidator(_text), WithJsonSchema(_SCALAR)]
Lines = Annotated[list[Text], PlainValidator(_lines), WithJsonSchema(_SCALARS)]
Words = Annotated[list[Text], PlainValidator(_words), WithJsonSchema(_SCALARS)]
Block = Annotated[Text, PlainValidator(_joined), WithJsonSchema(_SCALARS)]
Number = Annotated[int, PlainValidator(_number), _INTEGER]
Natural = Annotated[int, _between(0, (1 << 32) - 1), _INTEGER]
Address = Annotated[int, _between(0, 1 << 64), _INTEGER]
Width = Annotated[int, _between(1, 128), _INTEGER]
Flag = Annotated[bool, PlainValidator(_flag), WithJsonSchema({"type": "boolean"})]
T = TypeVar("T")
Section = Annotated[dict[Scalar, T], BeforeValidator(_mapping)]


def _key(description: str, default: Any = None, alias: str | None = None) -> Any:
    return Field(default, description=description, alias=alias)


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _empty(cls, value: object) -> object:
        return _mapping(value)

    @classmethod
    def keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]


class ClassSpec(Spec):
    """A class of registers of one width."""

    names: Words = _key(
        "Names in order, such as r0..r15; for tuples, a template of $low, $high", []
    )
    bits: Width | None = _key("The width of each register; by default the word")
    also: Words = _key("A second name for each register, in the same order", [])
    spellings: Section[Scalar] = _key("Further names, each with the register that it means", {})
    hardwired: Section[Number] = _key("Registers that always read as a value", {})
    pc: Section[Number] = _key("The program counter, and what a read adds to its value", {})
    codes: Words = _key("Numbers in encodings: one for each register, or only the first", [])
    pairs: Words = _key("The registers to pair up, low half first", [])
    tuples: Words = _key("The registers to join `parts` at a time, low part first", [])
    parts: Natural | None = _key("How many registers make one of `tuples`")
    step: Natural | None = _key("How far apart the tuples start; by default, their length")
    overlapping: Flag = _key("Whether a pair or a tuple starts at every register", False)
    uniform: Flag = _key("Whether a register holds one value for all lanes", False)


class OperatorSpec(Spec):
    """A relocation operator."""

    asm: Scalar = Field(description="Its spelling around $x, such as '%hi($x)'")
    value: Scalar = Field(description="Its value: an expression of x, and perhaps of pc")
    unary: Scalar | None = _key("A mark that also applies it, to the one value after it")
    addend: Width | None = _key("The signed bits that an object file has for what is added to x")
    requires: Scalar | None = _key("What must hold of an address x, and perhaps of pc")
    partner: Scalar | None = _key(
        "x labels an instruction with this operator, whose x and pc count"
    )


class TypeSpec(Spec):
    """What an operand may be."""

    type: Scalar | None = _key("A register class or another type, which the other keys adjust")
    signed: Width | None = _key("A two's complement number of this many bits")
    unsigned: Width | None = _key("An unsigned number of this many bits")
    magnitude: Width | None = _key("A number of this many bits, with a sign bit above them")
    range: Scalar | None = _key("A number from low to high, written low..high")
    values: Section[Number] = _key("The only values, each with its encoding", {})
    registers: Scalar | None = _key("A list of registers of this class, one bit for each")
    any: list[TypeOrName] = _key("Alternatives; a value is of the first that takes it", [])
    align: Natural | None = _key("A power of two that divides the value, and is not encoded")
    relative: Number | None = _key("An address, encoded as its distance from pc plus this")
    value: Scalar | None = _key("The operand's value, as an expression of the encoded `field`")
    names: Section[Number] = _key("Names for values; with no range, the only values", {})
    code: Natural = _key("Added to the field; with `trailing`, the whole field", 0)
    bits: Width | None = _key("The width of the field, if not the least that will do")
    width: Width | None = _key("The width of an immediate in `does`; by default the word")
    trailing: Width | None = _key("The value goes in a word of this many bits that follows")
    shared: Flag = _key("Whether all operands of an instruction share one trailing word", False)
    prefix: Scalar | None = _key("The bits of a word that comes first and holds the top of x")
    asm: Scalar | None = _key("Text around the operand, such as '#$x'")
    new: Annotated[
        str, _one_of("register", "distance"), WithJsonSchema({"enum": ["register", "distance"]})
    ] = _key("It reads what its own packet writes, and is encoded in this way", "")
    means: Scalar | None = _key("In assembly, the value that a written number x stands for")
    hex: Flag = _key("Whether to print it in hexadecimal", False)


TypeOrName = Annotated[
    TypeSpec, BeforeValidator(_short_for("type"), json_schema_input_type=TypeSpec | str)
]
TypeSpec.model_rebuild()


def _slots(value: object) -> dict[Text, Text]:
    if isinstance(value, dict):
        return {_text(slot): _text(table) for slot, table in value.items()}
    return {table: table for table in _words(value)}


Slots = Annotated[
    dict[Text, Text],
    PlainValidator(_slots),
    WithJsonSchema({"anyOf": [*_SCALARS["anyOf"], {"type": "object"}]}),
]


class ShapeSpec(Spec):
    """An instruction, a form, or a row of a variant table. Any other key gives a field."""

    model_config = ConfigDict(json_schema_extra={"additionalProperties": _SCALARS})

    form: Words = _key("The form, or forms, that it builds on", [])
    operands: Section[TypeOrName] = _key("Each operand's register class or type", {})
    asm: Scalar | None = _key("The syntax, with $name, $operand, $field and $table")
    also: Lines = _key("Other templates, which are read and never printed", [])
    bits: Scalar | None = _key("The encoding from its top bit down, with | between parcels")
    does: Block | None = _key("The meaning; all statements read the old state")
    variants: Slots = _key("Tables by whose rows it is multiplied, or slot: table", {})
    only: Section[Words] = _key("For some of those tables, the rows to use", {})
    when: Scalar | None = _key("The condition without which it does nothing")
    requires: Lines = _key("Conditions on operands, such as 'rd is not rs'", [])
    budgets: Section[Words] = _key("For a limit, the classes and types that draw on it", {})
    latency: Scalar | None = _key("Cycles until the result is ready, such as 1 or '2 + taken'")
    issue: Scalar | None = _key("The entry of `packets` that says where in a packet it may go")
    selectable: Flag | None = _key("False if the compiler must never choose it")


def _shape(value: object) -> Entries:
    value = _mapping(value)
    if not isinstance(value, Entries):
        raise ValueError("expected a mapping, such as {form: R, does: rd = rs1 + rs2}")
    return value


# Which of its keys are fields depends on its forms, so `isa.description.forms` validates it later.
Shape = Annotated[Entries, PlainValidator(_shape, json_schema_input_type=ShapeSpec)]


class AliasSpec(Spec):
    """Another spelling of one or more instructions."""

    means: Lines = Field(description="What it stands for; of a list, the first that is legal")
    printed: Flag = _key("Whether output prefers it to the instruction", True)


class PseudoSpec(Spec):
    """A spelling that only the assembler reads."""

    means: Lines = Field(description="What it stands for; of a list, the first that is legal")
    shortest: Flag = _key("Whether to take the legal choice with the fewest instructions", False)
    family: Section[Lines] = _key("Names that stand for each of several words", {}, "for")


class RuleSpec(Spec):
    """A rewrite of expressions."""

    rule: Block = Field(description="pattern => replacement")
    condition: Block | None = _key("What must hold of the constants", alias="if")
    let: Section[Scalar] = _key("Names for computed constants", {})
    widths: Block | None = _key("The widths at which it applies; by default all")
    survivors: Scalar | None = _key("How many matched nodes may stay in use elsewhere")
    assumed: Scalar | None = _key("True to use it although Z3 cannot decide it")
    given: Block | None = _key("What a function must allow of its floats, for a pattern to apply")


class PeepholeSpec(Spec):
    """A rewrite of adjacent instructions, after register allocation."""

    match: Block = Field(description="Instructions, with $name for an operand")
    condition: Block | None = _key("What must hold, such as dead(a) or a is c", alias="if")
    replace: Block = Field(description="What they become, with ${expression} for a number")
    let: Section[Scalar] = _key("Names for computed operands", {})
    scratch: Section[Scalar] = _key("Free registers that it needs, each with its class", {})
    family: Section[Block] = _key("Names that stand for each of several words", {}, "for")
    assumed: Scalar | None = _key("True to use it although Z3 cannot decide it")


AliasOrText = Annotated[
    AliasSpec,
    BeforeValidator(_short_for("means"), json_schema_input_type=AliasSpec | str | list[str]),
]
PseudoOrText = Annotated[
    PseudoSpec,
    BeforeValidator(_short_for("means"), json_schema_input_type=PseudoSpec | str | list[str]),
]
RuleOrText = Annotated[
    RuleSpec, BeforeValidator(_short_for("rule"), json_schema_input_type=RuleSpec | str)
]


class AbiSpec(Spec):
    """How C functions call each other."""

    auto: Flag = _key("Whether isaforge chooses the roles that are not given", False)
    stack: Scalar | None = _key("The stack pointer; the stack grows downwards")
    stack_align: Natural | None = _key("Its alignment at a call, in cells; by default a word")
    link: Scalar | None = _key("Holds the return address; leave out if calls push it")
    frame: Scalar | None = _key("The frame pointer, for the functions that need one")
    arguments: Words = _key("The registers that take arguments, in order", [])
    uniform_arguments: Words = _key("Those that take `inreg` arguments, if they differ", [])
    results: Words = _key("The registers that take results, in order", [])
    preserved: Words = _key("Those that a function must leave as it found them", [])
    reserved: Words = _key("Those that the compiler must never allocate", [])
    even_pairs: Flag = _key("Whether a double word starts at an even argument register", False)
    descending: Flag = _key("Whether a value fills an even number of registers backwards", False)
    split_arguments: Flag = _key("Whether an argument may lie partly in registers", True)
    variadic_on_stack: Flag = _key("Whether variadic arguments never use registers", False)
    structs_on_stack: Flag = _key("Whether structures passed by value never use registers", False)
    indirect_above: Natural = _key("A scalar of more words than this goes by reference", 0)
    address: Block | None = _key("Puts in $out the address of $symbol, if that takes a pair")
    stack_space: Natural = _key("The one of `address_spaces` that holds the stack", 0)
    packed_elements: Natural = _key("Vector elements of so many bits share registers", 0)
    wait: Scalar | None = _key("The instruction that waits for memory accesses to complete")


def _automatic(value: object) -> object:
    return (
        {"auto": text_at("true", value.where)}
        if isinstance(value, Text) and value == "auto"
        else value
    )


class SpaceSpec(Spec):
    """An address space."""

    unit: Annotated[int, _between(1, 64), _INTEGER] = _key("Bits in a cell", 8)
    address: Annotated[int, _between(1, 64), _INTEGER] | None = _key(
        "Bits in an address; by default the word"
    )
    scope: Annotated[
        str,
        _one_of("device", "group", "lane"),
        WithJsonSchema({"enum": ["device", "group", "lane"]}),
    ] = _key("Whether there is one, or one for each work-group or for each lane", "device")
    windows: Section[Address] = _key("It is these spaces from these addresses on, else `mem`", {})


class AreaSpec(Spec):
    """Consecutive cells."""

    start: Address = _key("The address of the first", 0)
    size: Address | None = _key("How many there are, such as 16K")


class MemorySpec(Spec):
    """What lies where, in cells."""

    rom: AreaSpec | None = _key("Holds code, constants and the first values of data")
    areas: Section[AreaSpec] = _key("Further RAM; the section .NAME is linked in the area NAME", {})
    start: Address | None = _key("Where RAM starts, and a program is linked")
    size: Address | None = _key("Cells of RAM from there, such as 64M")
    stack: Address | None = _key("How many of them are kept for the stack")
    output: Address | None = _key("Storing to this address prints a byte")
    input: Address | None = _key("Loading from this address gives a byte, or -1 at the end")
    exit: Address | None = _key("Storing to this address ends the program with that status")


class IssueSpec(Spec):
    """Where in a packet some instructions may go."""

    slots: Words = _key("Their slots, the preferred one first; by default any", [])
    without: Words = _key("The entries of `issue` with which they cannot share a packet", [])
    most: Natural = _key("How many of them one packet may hold; by default any number", 0)
    alone: Flag = _key("Whether each must be alone in its packet", False)


class MarkSpec(Spec):
    """The bits of a word that tell whether its packet goes on."""

    bits: Scalar | None = _key("Their place, as high:low")
    more: Scalar | None = _key("Their value, in binary, in every word but a packet's last")


class PacketsSpec(Spec):
    """How instructions execute together."""

    slots: Words = _key("The slots, in the order in which their instructions lie in memory", [])
    mark: MarkSpec | None = _key("How a packet's end is encoded")
    issue: Section[IssueSpec] = _key("What an instruction's `issue` may name", {})


class LanesSpec(Spec):
    """The lanes on which an instruction with a register that is not uniform works together."""

    count: Annotated[int, _between(1, 128), _INTEGER] | None = _key("How many there are")
    mask: Scalar | None = _key("The uniform register whose bit i says that lane i takes part")
    barrier: Words = _key("Instructions that wait for all waves of the work-group", [])
    aligned: Section[Annotated[int, _between(1, 128), _INTEGER]] = _key(
        "Forms or instructions, each with what must divide the addresses of its accesses", {}
    )


class CounterSpec(Spec):
    """A count of the memory accesses that have started and not completed."""

    wait: Scalar = Field(description="The instruction that stalls until the count is low enough")
    operand: Scalar = Field(description="Its operand that says how low")
    ordered: Words = _key("Forms or instructions that count, and complete in order", [])
    unordered: Words = _key("Those that count, and complete in any order", [])


class HazardSpec(Spec):
    """Wait states between two instructions that use one register."""

    written_by: Words = _key("Forms or instructions that write it before it is read", [])
    read_by: Words = Field(description="Those that read it")
    overwritten_by: Words = _key("Those that write it after it is read", [])
    operand: Scalar | None = _key("The only operand of the reader that matters")
    registers: Words = _key("The classes or registers that matter; by default all", [])
    states: Annotated[int, _between(1, 64), _INTEGER] = Field(description="How many lie between")


class NopSpec(Spec):
    """What fills wait states."""

    instruction: Scalar = Field(description="It gives one, and its operand, if any, adds to that")
    most: Annotated[int, _between(1, 64), _INTEGER] = _key("The most that one can give", 1)


class WaitsSpec(Spec):
    """What the hardware does not wait for by itself."""

    counters: Section[CounterSpec] = _key("Counts of the memory accesses in flight", {})
    hazards: Section[HazardSpec] = _key("Instructions that must lie some way apart", {})
    nop: (
        Annotated[
            NopSpec,
            BeforeValidator(_short_for("instruction"), json_schema_input_type=NopSpec | str),
        ]
        | None
    ) = _key("What fills wait states")
    replayed: Section[Words] = _key("Forms or instructions of which a run may be run again", {})


class PreloadedSpec(Spec):
    """Something that a kernel finds in registers when it starts."""

    group: Scalar = Field(description="Takes the next free registers of this class", alias="class")
    bits: Width | None = _key("Its width; by default one register's")
    condition: Scalar | None = _key("What must hold of the descriptor's fields", alias="if")
    value: Scalar = Field(description="An expression of arguments, item_x, group_x and the like")


class SummarySpec(Spec):
    """Templates for the text that follows all the kernels of a module."""

    module: Block | None = _key("The whole, with $kernels")
    kernel: Block | None = _key("What each kernel adds, with $escaped for its name, and $each")
    arguments: Section[Scalar] = _key("By a pointer's address space, or `value`: an argument's", {})
    hidden: Scalar | None = _key("That of the hidden arguments, which start at $offset")


class ConventionSpec(Spec):
    """A calling convention that has a name in LLVM IR."""

    descriptor: Scalar | None = _key("The record of `assembly` that describes each kernel")
    entry: Section[PreloadedSpec] = _key("What a kernel finds in registers, in order", {})
    sizes: Section[Scalar] = _key("The bytes of `arguments`, and of each space, that it has", {})
    registers: Section[Scalar] = _key("Ranges of registers, each with how many it has", {})
    dispatch: Scalar | None = _key("The contents of the memory at `dispatch`")
    hidden: Scalar | None = _key("The contents of the memory after the arguments")
    hidden_size: Natural = _key("The bytes that a kernel which reads that adds to its arguments", 0)
    exit: Block | None = _key("The code that ends a kernel; compiling needs it", alias="return")
    prologue: Block | None = _key("Sets up the stack, of $stack bytes, in a kernel that has one")
    align: Natural = _key("The alignment of a kernel's code, in bytes", 1)
    always: Words = _key("Parts of the entry state that every compiled kernel asks for", [])
    modes: Section[Scalar] = _key("For templates: names that are 1 if a kernel has a `given`", {})
    after: Block | None = _key("A template for what follows each kernel, such as its descriptor")
    summary: SummarySpec = _key("Templates for what follows them all", SummarySpec())


class FieldSpec(Spec):
    """A number in a record."""

    bits: Scalar | None = _key("Its place, as high:low; leave out if it is not stored")
    most: Natural | None = _key("Its highest value; by default what its bits hold")
    default: Scalar | None = _key("An expression of earlier fields; 0 for one that is stored")
    value: Scalar | None = _key("Like `default`, for a field that cannot be given")


class RecordSpec(Spec):
    """A block of directives that names a symbol and gives numbers, which are packed in bytes."""

    end: Scalar = Field(description="The directive that closes it")
    prefix: Scalar = Field(description="With a field's name, that field's directive")
    suffix: Scalar = Field(description="With the symbol's name, the record's own label")
    size: Annotated[int, _between(1, 4096), _INTEGER] = Field(description="In bytes")
    distance: Natural | None = _key("The byte at which 64 bits lead from the record to its symbol")
    fields: Section[
        Annotated[
            FieldSpec,
            BeforeValidator(_short_for("bits"), json_schema_input_type=FieldSpec | str | int),
        ]
    ] = _key("Its numbers", {})


class ModeSpec(Spec):
    """What a directive such as .arch asks of the statements after it."""

    after: Section[Words] = _key(
        "Directives, each with the arguments that start it; * is any text", {}
    )
    avoids: Words = _key("Instructions that no alias or pseudo-instruction may then stand for", [])
    instead: Section[Scalar] = _key("Statements, each with the one to assemble in its place", {})
    refused: Scalar | None = _key("Why the directive cannot be honoured")


class AssemblySpec(Spec):
    """The target's dialect of assembly."""

    align: Annotated[
        str, _one_of("power", "bytes"), WithJsonSchema({"enum": ["power", "bytes"]})
    ] = _key("What the operand of .align is", "power")
    padding: Scalar | None = _key("The instruction that fills gaps in code; by default nop")
    padding_ends: Lines = _key("Bytes in hexadecimal that end a gap with 1, 2, ... left over", [])
    optional: Scalar | None = _key("A mark before operands that may be left out, such as '#'")
    weak_branch: Annotated[
        str, _one_of("itself", "next"), WithJsonSchema({"enum": ["itself", "next"]})
    ] = _key("Where a branch to an undefined weak symbol goes", "itself")
    data: Section[Annotated[int, _between(1, 16), _INTEGER]] = _key(
        "Further directives of integers, with their sizes in bytes", {}
    )
    directives: Section[Scalar] = _key("Other names for directives, each with what it means", {})
    numbers: Section[Annotated[int, _between(2, 16), _INTEGER]] = _key(
        "Further prefixes of numbers, each with its radix", {}
    )
    symbols: Section[Number] = _key("Predefined symbols", {})
    label: Scalar | None = _key("How else a label may be written, such as '($x)' or '$x'")
    semicolons: Flag = _key("Whether ';' separates statements, where it starts no comment", True)
    parentheses: Annotated[
        str, _one_of("group", "indirect"), WithJsonSchema({"enum": ["group", "indirect"]})
    ] = _key("Whether one right after a mnemonic can be part of an expression", "group")
    here: Natural = _key("What is added to '.' in an instruction", 0)
    variables: Flag = _key("Whether a symbol that nothing defines names a new cell of RAM", False)
    ignored: Words = _key("Further directives that change no byte", [])
    modes: Section[ModeSpec] = _key("What directives such as .arch ask for", {})
    registers: Section[Scalar] = _key("Names of registers that a symbol may have too", {})
    formats: Section[Shape] = _key("Directives that encode an instruction from its fields", {})
    pseudos: Section[PseudoOrText] = _key("Pseudo-instructions, keyed by their template", {})
    records: Section[RecordSpec] = _key("Blocks of numbers, by the directive that opens each", {})
    notes: Section[Scalar] = _key("Directives that open and close text for other tools", {})


class AttributesSpec(Spec):
    """The build attributes of an ELF file."""

    section: Scalar | None = _key("The name of their section")
    vendor: Scalar | None = _key("The name of whoever defines the tags")
    tags: Section[Scalar] = _key("Each tag's number, with a number or text", {})


class ElfSpec(Spec):
    """What the header of an ELF file says."""

    machine: Annotated[int, _between(0, 0xFFFF), _INTEGER] = _key("e_machine", 0)
    flags: Natural = _key("e_flags", 0)
    attributes: AttributesSpec | None = _key("What tells other tools the architecture")


class MacroSpec(Spec):
    """A macro that C programs find defined."""

    value: Scalar = Field(description="A number or a word; nothing leaves it undefined")
    needs: Words = _key("The instructions without which it is not defined", [])


MacroOrValue = Annotated[
    MacroSpec, BeforeValidator(_short_for("value"), json_schema_input_type=MacroSpec | str | int)
]


class ModifierSpec(Spec):
    """How inline assembly's %z1 prints each sort of operand. It refuses the other sorts."""

    register_text: Scalar | None = _key(
        "Text with $x, $code, $low, $high, $first or $second", alias="register"
    )
    constant_text: Scalar | None = _key("Text with $x or ${expression of x}", alias="constant")
    memory_text: Scalar | None = _key("Text with $x, the register with the address", alias="memory")
    names: Section[Number] = _key("Texts for particular constants", {})


class InlineAsmSpec(Spec):
    """What inline assembly may say beyond GCC's common constraints and modifiers."""

    constraints: Section[TypeOrName] = _key("Letters, each with its class or operand type", {})
    modifiers: Section[ModifierSpec] = _key("Letters, each with what it prints", {})
    constant: Scalar | None = _key("How instructions write a constant, such as '#$x'")


class AddressSpaceSpec(Spec):
    """What one of LLVM's numbered address spaces is."""

    space: Scalar = Field(description="The one of `spaces` that it stands for")
    constant: Flag = _key("Whether nothing writes it while a kernel runs", False)
    word_aligned: Flag = _key("Whether a wide access needs only a word's alignment", False)
    null: Scalar | None = _key("Its null pointer, if that is not 0")
    window: Block | None = _key("Code that puts the generic address of its first byte in $out")


class IntrinsicSpec(Spec):
    """What a call of one of LLVM's intrinsics becomes."""

    code: Block | None = _key("Instructions, with $a, $b, ... for the arguments, and $out")
    entry: Scalar | None = _key("Or else the part of a kernel's entry state that it reads")
    bits: Width | None = _key("How many low bits of that can be set")


class FencesSpec(Spec):
    """The two halves of a fence."""

    release: Block | None = _key("Completes earlier accesses before an access that releases")
    acquire: Block | None = _key("Keeps later accesses after one that acquires")


class AtomicsSpec(FencesSpec):
    """The sequences that C's fences and atomic operations use."""

    scopes: Section[FencesSpec] = _key("Cheaper halves, by the name of a narrower scope", {})
    volatile: Scalar | None = _key("The variant's row that volatile and atomic loads take")
    fence: Block | None = _key("Orders all earlier accesses to memory before all later ones")
    load: Section[Block] = _key("By bits: loads $old from $address in one piece", {})
    compare_exchange: Section[Block] = _key(
        "By bits: loads $old from $address and, if it is $expected, stores $value atomically", {}
    )


class CSpec(Spec):
    """How clang turns C into LLVM IR."""

    triple: Scalar | None = _key("clang's target; by default chosen by word size and endianness")
    flags: Block | None = _key("Further options, such as -march=rv32im")
    macros: Section[MacroOrValue] = _key("Predefined macros that describe this machine", {})
    lacks: Words = _key("clang's features that a function's `target` may not ask for", [])
    int_bits: Natural | None = _key("The width of the triple's `int`")
    max_align: Natural | None = _key("The most that a scalar is aligned in IR with no data layout")
    variadic_align: Natural | None = _key("The most words that `va_arg` rounds an address up to")
    variadic_indirect_above: Natural | None = _key(
        "`va_arg` reads a scalar of more words than this through a pointer; 0 for none"
    )
    variadic_structs_indirect: Flag | None = _key("Whether it reads every structure so")


class OracleSpec(Spec):
    """How `check --against` asks an outside tool about this instruction set."""

    triple: Scalar | None = _key("For llvm-mc: its target")
    flags: Words = _key("For llvm-mc: -mcpu=, -mattr= and -mno- options", [])
    arch: Scalar | None = _key("For keystone and capstone: the architecture, such as arm")
    mode: Words = _key("For keystone and capstone: its modes, such as arm v8", [])
    skip: Words = _key("Instructions and operand types that the tool lacks or gets wrong", [])


class RulesSpec(Spec):
    """A library of rules."""

    format: Annotated[str, _one_of("1"), WithJsonSchema({"enum": [1]})] = _key(
        "The version of this format", "1"
    )
    combines: Section[RuleOrText] = _key("Rewrites of the IR, before selection", {})
    expansions: Section[RuleOrText] = _key("Ways to do operations that no instruction does", {})


class FileSpec(RulesSpec):
    """An instruction set, described for isaforge."""

    model_config = ConfigDict(title="isaforge target")

    extends: Lines = _key("Shipped targets, or paths relative to this file, to build on", [])
    remove: Words = _key("Inherited instructions or rules to drop, with what names them", [])
    weak: Words = _key("Instructions that give way to those of a file that extends this one", [])
    private: Words = _key("Forms, tables, types and functions that it keeps its own meaning of", [])
    word: Annotated[int, _between(4, 64), _INTEGER] = _key(
        "Bits in an integer register, and by default in an address", 32
    )
    spaces: Section[SpaceSpec] = _key("Address spaces: mem, perhaps code, and any others", {})
    endian: Annotated[
        str, _one_of("little", "big"), WithJsonSchema({"enum": ["little", "big"]})
    ] = _key("The order of bytes, in data and in each parcel of an instruction", "little")
    unaligned: Flag = _key("Whether loads and stores of up to a word work at any address", False)
    comment: Scalar | None = _key("What starts a comment in assembly; by default #")
    code_align: Natural | None = _key("The alignment of instructions; by default from their sizes")
    registers: Section[
        Annotated[
            ClassSpec,
            BeforeValidator(
                _short_for("names"), json_schema_input_type=ClassSpec | str | list[str]
            ),
        ]
    ] = _key("Register classes", {})
    operators: Section[OperatorSpec] = _key("Relocation operators", {})
    operands: Section[TypeOrName] = _key("Operand types", {})
    limits: Section[Natural] = _key("The sizes of the instructions' budgets", {})
    functions: Section[Scalar] = _key("Expression macros, keyed as name(a, b)", {})
    variants: Section[Section[Shape]] = _key("Tables whose rows multiply instructions", {})
    forms: Section[Shape] = _key("What families of instructions share", {})
    instructions: Section[Shape] = _key("The instructions", {})
    aliases: Section[AliasOrText] = _key("Other spellings, keyed by their template", {})
    assembly: AssemblySpec = _key("What only the assembler reads or does", AssemblySpec())
    packets: PacketsSpec | None = _key("How instructions execute together, if they can")
    lanes: LanesSpec | None = _key("The lanes and their mask, on a SIMT machine")
    waits: WaitsSpec = _key("Counters of memory accesses, and hazards", WaitsSpec())
    conventions: Section[ConventionSpec] = _key("Calling conventions, by their names in IR", {})
    address_spaces: Section[
        Annotated[
            AddressSpaceSpec,
            BeforeValidator(_short_for("space"), json_schema_input_type=AddressSpaceSpec | str),
        ]
    ] = _key("LLVM's address spaces, by number", {})
    intrinsics: Section[
        Annotated[
            IntrinsicSpec,
            BeforeValidator(
                _short_for("code"), json_schema_input_type=IntrinsicSpec | str | list[str]
            ),
        ]
    ] = _key("The target's own intrinsics, by their names in IR", {})
    abi: (
        Annotated[
            AbiSpec, BeforeValidator(_automatic, json_schema_input_type=AbiSpec | Literal["auto"])
        ]
        | None
    ) = _key("The calling convention, which only C needs; or `auto`")
    memory: MemorySpec = _key("The address space", MemorySpec())
    elf: ElfSpec = _key("Fields of ELF headers", ElfSpec())
    c: CSpec = _key("Options for clang", CSpec())
    inline_asm: InlineAsmSpec = _key("Constraints and modifiers", InlineAsmSpec())
    atomics: AtomicsSpec = _key("Sequences for fences and atomic operations", AtomicsSpec())
    oracles: Section[OracleSpec] = _key("How to ask llvm-mc, keystone and capstone", {})
    patterns: Section[RuleOrText] = _key("Selection patterns beyond those that `does` gives", {})
    peepholes: Section[PeepholeSpec] = _key("Rewrites after register allocation", {})


S = TypeVar("S", bound=Spec)
_SECTIONS: dict[str, type[Spec]] = {
    "registers": ClassSpec,
    "operators": OperatorSpec,
    "operands": TypeSpec,
    "aliases": AliasSpec,
    "assembly": AssemblySpec,
    "abi": AbiSpec,
    "packets": PacketsSpec,
    "spaces": SpaceSpec,
    "lanes": LanesSpec,
    "waits": WaitsSpec,
    "conventions": ConventionSpec,
    "address_spaces": AddressSpaceSpec,
    "intrinsics": IntrinsicSpec,
    "memory": MemorySpec,
    "elf": ElfSpec,
    "c": CSpec,
    "inline_asm": InlineAsmSpec,
    "atomics": AtomicsSpec,
    "oracles": OracleSpec,
    "combines": RuleSpec,
    "expansions": RuleSpec,
    "patterns": RuleSpec,
    "peepholes": PeepholeSpec,
}
_INNER_SECTIONS: dict[str, type[Spec]] = {
    "constraints": TypeSpec,
    "modifiers": ModifierSpec,
    "macros": MacroSpec,
    "counters": CounterSpec,
    "hazards": HazardSpec,
    "scopes": FencesSpec,
}


def validate(spec: type[S], tree: Node) -> S:
    """A tree as a model, or else all of its mistakes."""
    try:
        return spec.model_validate(tree)
    except ValidationError as failure:
        findings = Findings()
        for found in failure.errors(include_url=False, include_input=False):
            findings.add(*_explain(spec, tree, found["loc"], found["type"], found["msg"]))
        findings.raise_any()
        raise


def _explain(
    spec: type[Spec], node: Node, path: tuple[int | str, ...], kind: str, message: str
) -> tuple[Location, str]:
    key = node.where
    for step in path:
        if isinstance(node, Entries) and step in node:
            key, node = next((k.where, value) for k, value in node.items() if k == step)
        elif isinstance(node, Items) and isinstance(step, int):
            node = node[step]
    last = str(path[-1]) if path else ""
    if kind == "extra_forbidden":
        known = (_SECTIONS.get(str(path[0]), spec) if len(path) > 1 else spec).keys()
        if path[0] == "packets" and len(path) > 2:
            known = (MarkSpec if path[1] == "mark" else IssueSpec).keys()
        elif path[:2] == ("assembly", "records"):
            known = (FieldSpec if len(path) > 4 else RecordSpec).keys()
        elif path[:2] == ("waits", "nop"):
            known = NopSpec.keys()
        elif path[0] == "conventions" and len(path) > 4 and path[2] == "entry":
            known = PreloadedSpec.keys()
        elif path[0] == "conventions" and len(path) > 3 and path[2] == "summary":
            known = SummarySpec.keys()
        elif path[0] in ("assembly", "elf") and len(path) > 2:
            known = (PseudoSpec if path[0] == "assembly" else AttributesSpec).keys()
        elif path[0] == "memory" and len(path) > 2:
            known = AreaSpec.keys()
        elif len(path) > 3 and path[1] in _INNER_SECTIONS:
            known = _INNER_SECTIONS[str(path[1])].keys()
        hint = suggest(last, known) or f"; the keys here are {', '.join(known)}"
        return key, f"unknown key '{last}'{hint}"
    if kind == "missing":
        return key, f"the key '{last}' is missing"
    if kind in ("dict_type", "model_type"):
        return node.where, "expected a mapping of 'key: value' entries"
    return node.where, "expected a list" if kind == "list_type" else message.split(", ", 1)[-1]
