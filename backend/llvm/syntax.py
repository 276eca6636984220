"""Parse what all parts of a module share: types, attributes and the headers of functions."""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.llvm import layout
from backend.llvm.layout import ARRAY, POINTER, STRUCT, VECTOR, VOID, Type
from backend.llvm.module import Module
from backend.llvm.tokens import END, MAX_NESTING, Cursor, Excerpt, quoted
from isa.source import InputError

LINKAGES: Final = {
    "external": "global",
    "extern_weak": "global",
    "available_externally": "global",
    "appending": "local",
    "private": "local",
    "internal": "local",
    "weak": "weak",
    "weak_odr": "weak",
    "linkonce": "weak",
    "linkonce_odr": "weak",
    "common": "common",
}
# These matter only to dynamic linking.
SYMBOL_HINTS: Final = frozenset(
    "dso_local dso_preemptable default hidden protected dllimport dllexport unnamed_addr "
    "local_unnamed_addr externally_initialized".split()
)
FAST_MATH: Final = frozenset("fast nnan ninf nsz arcp contract afn reassoc".split())
# Promises about a parameter or result that do not change how it is passed.
_VALUE_HINTS: Final = frozenset(
    "noundef nonnull noalias nocapture captures nofree readonly readnone writeonly writable "
    "returned immarg dereferenceable dereferenceable_or_null range nofpclass initializes sret "
    "byref elementtype allocalign allocptr dead_on_unwind dead_on_return noext alignstack".split()
)
# Promises about a function or call.
_FUNCTION_HINTS: Final = frozenset(
    "nounwind noreturn noinline alwaysinline inlinehint optnone optsize minsize cold hot readnone "
    "readonly writeonly argmemonly memory willreturn mustprogress nofree nosync norecurse builtin "
    "nobuiltin nocallback nomerge noduplicate convergent speculatable uwtable returns_twice "
    "allocsize allockind naked noredzone noimplicitfloat strictfp".split()
)
_UNSUPPORTED_TYPES: Final = frozenset(
    "bfloat x86_fp80 ppc_fp128 x86_mmx x86_amx token target metadata label".split()
)


def _is_plain_convention(word: str) -> bool:
    """Functions of these conventions all get the target's one ABI, so callers agree with them."""
    return word.endswith("cc") and word != "cc" and "intr" not in word and word[0].isalpha()


class Header:
    """A function's first line."""

    def __init__(self) -> None:
        self.token = ""  # its name as written
        self.signature = ir.Signature([], [])
        self.result: Type | None = None
        self.types: list[Type] = []
        self.names: list[int] = []  # where each parameter's name is among the tokens, or -1
        self.attributes: list[str] = []
        self.section = ""
        self.align = 1


class Parser(Cursor):
    def __init__(self, module: Module, excerpt: Excerpt) -> None:
        super().__init__(excerpt)
        self.module = module
        self.layout = module.layout
        self._types = module.layout.by_name

    def unsupported(self, at: int, what: str) -> InputError:
        return self.fault(at, f"{what} ({quoted(self.tokens[at])}) are not supported")

    def any_type(self) -> Type:
        found = self._types.get(self.tokens[self.at])
        if found is None:
            found = self._new_type()
        else:
            self.at += 1
        while True:
            token = self.tokens[self.at]
            if token == "addrspace":
                pointer = self.layout.pointer(self.address_space())
                if found is not self.layout.address:
                    self.expect("*")
                found = pointer
            elif token == "*":  # the typed pointers of older versions
                self.at += 1
                found = self.layout.address
            else:
                return found

    def sized_type(self) -> Type:
        found = self.any_type()
        if found.kind == VOID:
            raise self.fault(self.at - 1, "only a function's result can be void")
        return found

    def value_type(self) -> Type:
        """The type of something that is held in registers."""
        start = self.at
        return self.held(self.sized_type(), start)

    def held(self, found: Type, at: int) -> Type:
        if found.scalars > layout.MAX_SCALARS:
            limit = layout.MAX_SCALARS
            raise self.fault(at, f"a value of this type is past the limit of {limit} scalars")
        return found

    def address_space(self) -> int:
        self.expect("addrspace")
        self.expect("(")
        space = self.natural()
        self.expect(")")
        return space

    def _new_type(self) -> Type:
        start = self.at
        token = self.peek()
        self.descend()
        if token == "{" or (token == "<" and self.tokens[start + 1] == "{"):
            found = self._struct("")
        elif token == "[" or token == "<":
            found = self._sequence()
        elif token[0] == "%":
            found = self._named_type()
        elif token[0] == "i" and token[1:].isdecimal():
            width = int(token[1:10])
            if not 0 < width <= layout.MAX_INTEGER_BITS:
                raise self.fault(start, f"integers have 1 to {layout.MAX_INTEGER_BITS} bits")
            self.at += 1
            found = self.layout.integer(width)
        elif token in _UNSUPPORTED_TYPES:
            raise self.fault(start, f"the type '{token}' is not supported")
        else:
            raise self.expected("a type")
        if found.depth > MAX_NESTING:
            raise self.fault(start, f"this is nested deeper than the limit of {MAX_NESTING}")
        self.nesting -= 1
        return found

    def _named_type(self) -> Type:
        name = self.take("a type")
        if self.peek() == "*":
            return self.layout.void
        excerpt = self.module.type_definitions.get(name)
        if excerpt is None:
            raise self.fault(self.at - 1, f"expected a type, but none is named {quoted(name)}")
        inner = Parser(self.module, excerpt)
        inner.nesting = self.nesting
        inner.at = 2
        inner.expect("type")
        if inner.accept("opaque"):
            found = self.layout.struct([], False, name)
        elif "{" in inner.tokens[3:5]:
            found = inner._struct(name)
        else:
            found = self._types[name] = inner.sized_type()
        inner.expect_end()
        return found

    def expect_end(self) -> None:
        if self.peek() != END:
            raise self.expected("the end of the line")

    def _struct(self, name: str) -> Type:
        packed = self.accept("<")
        self.expect("{")
        members: list[Type] = []
        while not self.accept("}"):
            if members:
                self.expect(",")
            members.append(self.sized_type())
        if packed:
            self.expect(">")
        return self.layout.struct(members, packed, name)

    def _sequence(self) -> Type:
        start = self.at
        kind = ARRAY if self.take("a type") == "[" else VECTOR
        if self.peek() == "vscale":
            raise self.unsupported(self.at, "scalable vectors")
        count = self.natural()
        self.expect("x")
        element = self.sized_type()
        self.expect("]" if kind == ARRAY else ">")
        if kind == VECTOR and (element.kind > POINTER or not 0 < count <= layout.MAX_SCALARS):
            raise self.fault(start, f"a vector holds 1 to {layout.MAX_SCALARS} scalars")
        if kind == VECTOR and element.width % 8 and count * element.width > layout.MAX_INTEGER_BITS:
            raise self.fault(start, f"a vector of bits holds at most {layout.MAX_INTEGER_BITS}")
        if count * max(element.size, 1) >> 64:
            raise self.fault(start, "this array is larger than any memory")
        return self.layout.sequence(kind, count, element)

    def alignment(self) -> int:
        value = self.natural()
        if not 0 < value <= layout.MAX_ALIGNMENT or value & (value - 1):
            message = f"an alignment is a power of two up to {layout.MAX_ALIGNMENT}"
            raise self.fault(self.at - 1, message)
        return value

    def attachment(self) -> str:
        """Pass `!kind !node`, and give the node's name."""
        self.at += 1
        node = self.peek()
        if node[0] != "!":
            raise self.expected("a metadata node")
        self.at += 1
        if self.peek() == ("{" if node == "!" else "("):
            self.skip()
        return node

    def passing(self) -> ir.Parameter:
        """The attributes of a parameter, argument or result. Its width is not yet known."""
        model = ir.Parameter(0)
        align = 0
        while True:
            token = self.tokens[self.at]
            if token in _VALUE_HINTS:
                self.at += 1
                if self.tokens[self.at] == "(":
                    self.skip()
            elif token[0] == "%":
                break
            elif self.accept("align"):
                align = self.alignment()
            elif self.accept("signext"):
                model.sign_extend = True
            elif self.accept("zeroext"):
                model.zero_extend = True
            elif self.accept("inreg"):
                model.inreg = True
            elif self.accept("byval"):
                self.expect("(")
                copied = self.sized_type()
                self.fits_memory(copied.size, self.at - 1)
                self.expect(")")
                model.byval, model.align = copied.size, copied.align
            elif token[0] == '"':
                self._string_attribute()
            else:
                break
        if align:
            model.align = align
        return model

    def fits_memory(self, size: int, at: int) -> None:
        if size >> self.module.word:
            raise self.fault(at, f"{size} bytes do not fit a {self.module.word}-bit address space")

    def _string_attribute(self) -> None:
        self.string()
        if self.accept("="):
            self.string()

    def spread(self, model: ir.Parameter, whole: Type, parameters: list[ir.Parameter]) -> None:
        """Add a parameter for each of a type's scalars."""
        if model.byval >= 0 and whole.kind != POINTER:
            raise self.fault(self.at - 1, "only a pointer can be 'byval'")
        if model.sign_extend and model.zero_extend:
            raise self.fault(self.at - 1, "a value cannot be both 'signext' and 'zeroext'")
        if VOID < whole.kind <= POINTER:
            model.width = whole.width
            if model.byval < 0:
                model.align = whole.align
            parameters.append(model)
            return
        for index, leaf in enumerate(whole.leaves()):
            part = ir.Parameter(leaf.width)
            part.inreg = model.inreg
            part.continues = index > 0
            part.align = leaf.align if index else whole.align
            parameters.append(part)

    def convention(self) -> None:
        token = self.peek()
        if _is_plain_convention(token):
            self.at += 1
        elif token.endswith("cc") and token[0].isalpha():
            raise self.fault(self.at, f"the calling convention {quoted(token)} is not supported")

    def function_attribute(self, words: list[str]) -> bool:
        """Pass an attribute or a group of them, if one is next, and note its words."""
        token = self.peek()
        if token[0] == "#":
            words.append(self.module.attribute_groups.get(token, ""))
            self.at += 1
        elif token in _FUNCTION_HINTS:
            words.append(token)
            self.at += 1
            if self.peek() == "(":
                self.skip()
        elif token[0] == '"' and token[-1] == '"':
            words.append(token)
            self._string_attribute()
        else:
            return False
        return True

    def header(self) -> Header:
        header = Header()
        self.at = 1
        while self.peek()[0] == "!":
            self.attachment()
        while self.peek() in LINKAGES or self.peek() in SYMBOL_HINTS:
            self.at += 1
        self.convention()
        model = self.passing()
        header.result = result = self.held(self.any_type(), self.at - 1)
        self.spread(model, result, header.signature.results)
        if self.peek()[0] != "@":
            raise self.expected("the function's name")
        header.token = self.take("a name")
        self._parameters(header)
        while self.peek() != END:
            if self.accept("section"):
                header.section = self.string()
            elif self.accept("align"):
                header.align = self.alignment()
            elif self.peek() == "addrspace":
                self.address_space()
            elif self.accept("comdat"):
                if self.peek() == "(":
                    self.skip()
            elif self.accept("personality"):  # harmless until an `invoke` is met
                self.any_type()
                self.skip()
            elif self.peek()[0] == "!":
                self.attachment()
            elif self.peek() in SYMBOL_HINTS:
                self.at += 1
            elif not self.function_attribute(header.attributes):
                raise self.fault(self.at, f"the attribute {quoted(self.peek())} is not supported")
        return header

    def _parameters(self, header: Header) -> None:
        signature = header.signature
        self.expect("(")
        while not self.accept(")"):
            if header.types:
                self.expect(",")
            if self.accept("..."):
                signature.named = len(signature.parameters)
                self.expect(")")
                return
            whole = self.value_type()
            self.spread(self.passing(), whole, signature.parameters)
            header.types.append(whole)
            header.names.append(self.at if self.peek()[0] == "%" else -1)
            if header.names[-1] >= 0:
                self.at += 1

    def member(self, whole: Type, index: int, at: int) -> Type:
        if whole.kind < VECTOR or not 0 <= index < whole.count:
            raise self.fault(at, f"{whole.name} has no member {index}")
        return whole.members[index if whole.kind == STRUCT else 0]
