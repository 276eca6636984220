"""Parse what all parts of a module share: types, attributes and the headers of functions."""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.frontend.llvm import layout, vocabulary
from backend.frontend.llvm.layout import ARRAY, POINTER, STRUCT, VECTOR, VOID, Type
from backend.frontend.llvm.module import Header, Module
from backend.frontend.llvm.tokens import END, MAX_NESTING, Cursor, Excerpt, quoted
from backend.frontend.llvm.vocabulary import LINKAGES, SYMBOL_HINTS, VALUE_HINTS
from isa.source import InputError

_UNSUPPORTED_TYPES: Final = frozenset(
    "bfloat x86_fp80 ppc_fp128 x86_mmx x86_amx token target metadata label".split()
)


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

    def stored_type(self) -> Type:
        start = self.at
        whole = self.value_type()
        if whole.kind > VECTOR and -1 in whole.places():
            message = "an aggregate that holds a vector of bits cannot be put in memory"
            raise self.fault(start, message)
        return whole

    def held(self, found: Type, at: int) -> Type:
        if found.scalars > layout.MAX_SCALARS:
            limit = layout.MAX_SCALARS
            raise self.fault(at, f"a value of this type is past the limit of {limit} scalars")
        return found

    def address_space(self) -> int:
        self.expect("addrspace")
        self.expect("(")
        space = self.natural()
        if not self.layout.is_memory(space):
            message = f"'addrspace({space})' is not supported: it is not the target's one memory"
            if self.layout.model.address_spaces:
                message = f"'addrspace({space})' is not among the target's `address_spaces`"
            raise self.fault(self.at - 3, message)
        self.expect(")")
        return space

    def code_space(self) -> None:
        start = self.at
        space = self.address_space()
        if space:
            raise self.fault(start, f"code in 'addrspace({space})' is not supported")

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
        kind = self.tokens[self.at]
        if kind in vocabulary.REFUSED_METADATA:
            raise self.fault(self.at, f"the metadata '{kind}' is not supported")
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
            if token in VALUE_HINTS:
                self.at += 1
                if self.tokens[self.at] == "(":
                    self.skip()
            elif token[0] == "%":
                break
            elif self.accept("align"):
                bracketed = self.accept("(")
                align = self.alignment()
                if bracketed:
                    self.expect(")")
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
            elif token[0] == '"' or token in vocabulary.REFUSED_ON_VALUES:
                raise self.fault(self.at, f"the attribute {quoted(token)} is not supported")
            else:
                break
        if align:
            model.align = align
        return model

    def fits_memory(self, size: int, at: int) -> None:
        if size >> self.module.word:
            raise self.fault(at, f"{size} bytes do not fit a {self.module.word}-bit address space")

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
        for index, width in enumerate(self.layout.passed_widths(whole)):
            part = ir.Parameter(width)
            part.inreg = model.inreg
            part.align = whole.align if whole.kind == VECTOR and not index else 1
            parameters.append(part)

    def convention(self) -> None:
        token = self.peek()
        if token in self._types or token in VALUE_HINTS:
            return
        if vocabulary.CONVENTIONS.has(token):
            self.at += 1
        elif token == "cc" and self.tokens[self.at + 1] == "0":
            self.at += 2
        elif vocabulary.is_convention(token):
            name = f"cc {self.tokens[self.at + 1]}" if token == "cc" else token
            if name in self.layout.model.kernels:
                raise self.fault(self.at, f"a function of {quoted(name)} is launched, not called")
            raise self.fault(self.at, f"the calling convention {quoted(name)} is not supported")

    def attribute(self, found: dict[str, str]) -> None:
        """Pass `word`, `word(...)`, `word=value`, `"name"` or `"name"="value"`."""
        name = self.take("an attribute")
        found[name] = ""
        if self.peek() == "(":
            self.skip()
        elif self.accept("="):
            found[name] = self.string() if self.peek()[0] == '"' else self.take("a value")

    def attribute_group(self, token: str) -> dict[str, str]:
        """What `#N` stands for. As in LLVM, a group that is never defined is empty."""
        module = self.module
        found = module.attributes.get(token)
        if found is None:
            found = {}
            if token in module.attribute_groups:
                inner = Parser(module, module.attribute_groups[token])
                inner.at = 2
                inner.expect("=")
                inner.expect("{")
                while not inner.accept("}"):
                    inner.attribute(found)
                inner.expect_end()
            module.attributes[token] = found
        return found

    def function_attribute(self, found: dict[str, str]) -> bool:
        """If an attribute or a group of them is next, add it to `found`, or refuse it."""
        start = self.at
        token = self.tokens[start]
        if token[0] == "#":
            self.at += 1
            found.update(self.attribute_group(token))
            if token in self.module.accepted_groups:
                return True
        elif (token[0] == '"' and token[-1] == '"') or vocabulary.is_function_keyword(token):
            self.attribute(found)
        else:
            return False
        refusal = vocabulary.refusal(found, self.module.own_attributes)
        if refusal:
            raise self.fault(start, refusal)
        if token[0] == "#":
            self.module.accepted_groups.add(token)
        return True

    def prototype(self, token: str) -> Header | None:
        """The first line of the function with this name, if the module has one."""
        module = self.module
        found = module.headers.get(token)
        if found is None and token in module.prototypes:
            found = module.headers[token] = Parser(module, module.prototypes[token]).header()
        return found

    def header(self) -> Header:
        header = Header()
        self.at = 1
        while self.peek()[0] == "!":
            self.attachment()
        while self.peek() in LINKAGES or self.peek() in SYMBOL_HINTS:
            self.at += 1
        if self.peek() in self.layout.model.kernels:
            header.convention = self.take("a convention")
        else:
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
                self.code_space()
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
            model = self.passing()
            if header.convention and model.byval >= 0:
                raise self.fault(self.at - 1, "a kernel's argument cannot be 'byval'")
            self.spread(model, whole, signature.parameters)
            header.types.append(whole)
            header.names.append(self.at if self.peek()[0] == "%" else -1)
            if header.names[-1] >= 0:
                self.at += 1

    def member(self, whole: Type, index: int, at: int) -> Type:
        if whole.kind < VECTOR or not 0 <= index < whole.count:
            raise self.fault(at, f"{whole.name} has no member {index}")
        return whole.members[index if whole.kind == STRUCT else 0]
