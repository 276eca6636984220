"""Read what only the compiler needs of a machine with kernels: LLVM's address spaces, intrinsics,
the fences of each scope, and the code and text around a kernel.

Requires conventions and the ABI.
"""

from __future__ import annotations

import re
from typing import Final

from isa.description.records import formula
from isa.description.schema import ConventionSpec, FencesSpec, FileSpec, number
from isa.description.semantics import Vocabulary
from isa.description.yaml_tree import Text, text_at
from isa.expr import leaves, ops
from isa.model import GROUP_SCOPE, Convention, Target
from isa.model.data_model import AddressSpace, Intrinsic
from isa.model.kernel_code import HIDDEN, KernelCode, Template
from isa.model.spaces import space_named
from isa.source import error, suggest

_HOLE: Final = re.compile(r"\$(?:(\$)|([A-Za-z_]\w*)|\{([^}]*)\})")


def add_kernel_code(target: Target, spec: FileSpec, words: Vocabulary) -> None:
    _add_address_spaces(target, spec)
    for name, entry in spec.conventions.items():
        if entry.exit is not None:
            _add_code(target, target.conventions[name], entry, words)
    _add_intrinsics(target, spec)
    _add_fences(target, 0, spec.atomics)
    target.data_model.scopes = [str(name) for name in spec.atomics.scopes]
    for index, fences in enumerate(spec.atomics.scopes.values(), 2):
        _add_fences(target, index, fences)
    target.volatile_variant = str(spec.atomics.volatile or "")


def _add(target: Target, name: str, text: Text) -> Intrinsic:
    made = target.data_model.intrinsics[name] = Intrinsic(name, str(text), text.where)
    return made


def _add_address_spaces(target: Target, spec: FileSpec) -> None:
    model = target.data_model
    for key, entry in spec.address_spaces.items():
        space = space_named(target, entry.space)
        if space is None:
            hint = suggest(entry.space, [one.name for one in target.spaces])
            raise error(entry.space.where, f"there is no space '{entry.space}'{hint}")
        if number(key) < 0 or space.address not in (target.word, 2 * target.word):
            message = "an address space has a number from 0, and pointers of one or two words"
            raise error(key.where, message)
        made = AddressSpace(number(key), space.index, space.address)
        model.address_spaces[made.number] = made
        made.constant, made.shared = entry.constant, space.scope == GROUP_SCOPE
        made.word_aligned = entry.word_aligned
        made.null = 0 if entry.null is None else number(entry.null) & ops.mask(made.bits)
        if entry.window is not None:
            made.window = _add(target, f"window.{made.number}", entry.window).name
    if spec.abi is not None:
        model.stack_space, model.packed_bits = spec.abi.stack_space, spec.abi.packed_elements
        if model.packed_bits and (
            model.packed_bits >= target.word or target.word % model.packed_bits
        ):
            raise error(target.where, "`packed_elements` must be a part of a word")
    for key in list(spec.address_spaces)[:1]:
        if 0 not in model.address_spaces or model.stack_space not in model.address_spaces:
            raise error(key.where, "list address space 0, and the ABI's `stack_space`")


def _add_intrinsics(target: Target, spec: FileSpec) -> None:
    parts = [HIDDEN] + [part.name for one in target.conventions.values() for part in one.entry]
    for name, entry in spec.intrinsics.items():
        if not name.startswith("llvm.") or (entry.code is None) == (entry.entry is None):
            message = "an intrinsic's name starts with 'llvm.', and it has either `code` or `entry`"
            raise error(name.where, message)
        made = _add(target, str(name), entry.code or text_at("", name.where))
        made.entry, made.bits = str(entry.entry or ""), entry.bits or 0
        if entry.entry is not None and entry.entry not in parts:
            message = f"no convention has the entry '{entry.entry}'{suggest(entry.entry, parts)}"
            raise error(entry.entry.where, message)


def _add_fences(target: Target, scope: int, spec: FencesSpec) -> None:
    for name, text in (("release", spec.release), ("acquire", spec.acquire)):
        if text is not None:
            _add(target, f"{name}.{scope}", text)


def _add_code(
    target: Target, convention: Convention, spec: ConventionSpec, words: Vocabulary
) -> None:
    assert spec.exit is not None
    code = convention.code = KernelCode()
    code.exit, code.align = Intrinsic("return", str(spec.exit), spec.exit.where), spec.align
    if spec.prologue is not None:
        code.prologue = Intrinsic("prologue", str(spec.prologue), spec.prologue.where)
    if code.align.bit_count() != 1:
        raise error(convention.where, "`align` must be a power of two")
    names = [part.name for part in convention.entry]
    for name in spec.always:
        if name not in names:
            raise error(name.where, f"there is no entry '{name}'{suggest(name, names)}")
    for part in convention.entry:
        if part.value is not None and [one.name for one in leaves(part.value)] == ["arguments"]:
            code.arguments = part.name
    if not code.arguments:
        raise error(convention.where, "a kernel needs an `entry` whose value is `arguments`")
    read = [name for name in names if re.search(rf"\${name}(_\d+)?\b", code.prologue.text)]
    code.always = [code.arguments, *map(str, spec.always), *read]
    constant = [one.number for one in target.data_model.address_spaces.values() if one.constant]
    target.data_model.kernels[convention.name] = constant[0] if constant else 0

    facts = ["arguments", "arguments_align", *[space.name for space in target.spaces]]
    code.modes = {str(name): str(given) for name, given in spec.modes.items()}
    facts += [one.name for one in target.classes] + list(code.modes)
    code.after = _template(words, spec.after, ["name", "entry"], facts)
    summary = spec.summary
    code.module = _template(words, summary.module, ["kernels"], [])
    code.kernel = _template(words, summary.kernel, ["escaped", "each"], facts)
    code.hidden = _template(words, summary.hidden, [], ["offset"])
    for key, text in summary.arguments.items():
        space = -1 if key == "value" else number(key)
        code.argument[space] = _template(words, text, [], ["offset", "size"])


def _template(words: Vocabulary, text: Text | None, texts: list[str], facts: list[str]) -> Template:
    template, start = Template(), 0
    if text is None:
        return template
    for hole in _HOLE.finditer(text):
        literal, name, start = text[start : hole.start()], hole[2] or hole[3], hole.end()
        if hole[1]:
            template.pieces.append((literal + "$", "", None))
        elif name in texts:
            template.pieces.append((literal, name, None))
        else:
            where = text.place(text.count("\n", 0, hole.start()))
            template.pieces.append((literal, "", formula(words, text_at(name, where), facts)))
    template.pieces.append((text[start:], "", None))
    return template
