"""Start-up and console code, compiled for each target from what its description has.

None of it is assembly, so it survives any change to the instructions.
"""

from __future__ import annotations

from backend import mir
from backend.driver import first_values
from backend.driver.compiler import Compiler
from backend.driver.context_switch import ContextSwitch
from backend.mir import MachineBlock, MachineFunction, MachineInstr
from backend.mir.liveness import mask_of, units_of
from backend.target.target_info import READ_CODE, TargetInfo
from backend.text.inline_asm import as_template
from isa import model
from isa.asm.printer import Printer
from isa.model import Immediate, Target
from isa.model.spaces import pointer_reach
from isa.source import Location

_FROM_CODE = "__isaforge_start_from_code"
_WITHOUT_HOOKS = "__isaforge_start_without_hooks"
_RESUME = "__isaforge_resume"
_SAVE = "__isaforge_setjmp"  # where cells are words: `setjmp`, given its buffer's cell
_DEVICE = "__isaforge_device_"
PRIMITIVES = ["__isaforge_exit", "__isaforge_write", "__isaforge_read"]

# A loop over the `%n` bytes at `%p`, whose body gives `%stop`.
_EACH_BYTE = """\
entry:
  br label %test
test:
  %i = phi {word} [0, %entry], [%next, %more]
  %full = icmp eq {word} %i, %n
  br i1 %full, label %done, label %body
body:
  %at = getelementptr i8, ptr %p, {word} %i
{body}
  %next = add {word} %i, 1
  br i1 %stop, label %last, label %more
more:
  br label %test
last:
  ret {word} %next
done:
  ret {word} %i"""

_COPY_FROM_CODE = """\
entry:
  br label %test
test:
  %to = phi ptr [@__data_start, %entry], [%next, %copy]
  %from = phi i16 [ptrtoint (ptr @__data_load to i16), %entry], [%later, %copy]
  %full = icmp eq ptr %to, @__data_end
  br i1 %full, label %done, label %copy
copy:
  %low = trunc i16 %from to i8
  %moved = lshr i16 %from, 8
  %high = trunc i16 %moved to i8
{read}
  store i8 %r, ptr %to
  %next = getelementptr i8, ptr %to, i16 1
  %later = add i16 %from, 1
  br label %test
done:"""


def _device(target: Target, address: int) -> str:
    """One that no pointer can reach goes by a symbol, which counts cells."""
    if address >= pointer_reach(target):
        return f"ptr @{_DEVICE}{address}"
    return (
        f"ptr inttoptr (i{target.data_model.pointer_bits} {address * target.mem.cell_bytes} to ptr)"
    )


def _device_symbols(target: Target) -> str:
    devices = dict.fromkeys([target.memory.exit, target.memory.output, target.memory.input])
    return "".join(
        f'module asm ".set {_DEVICE}{address}, {address}"\n'
        f"@{_DEVICE}{address} = external global i{target.data_model.pointer_bits}\n"
        for address in devices
        if address is not None and address >= pointer_reach(target)
    )


def _service(target_info: TargetInfo, kind: int, arguments: list[str]) -> str:
    """Inline assembly that puts values where an instruction wants them, and runs it. `%r` gets
    its result, or else the last argument."""
    service = target_info.services[kind]
    word = f"i{target_info.target.word if kind == READ_CODE else target_info.abi.stack.bits}"
    instr = service.step.build([], 0)
    pairs = zip(service.arguments, arguments, strict=True)
    inputs = [(register, value) for register, value in pairs if register is not None]
    inputs += [(register, str(number)) for register, number in service.presets]
    lost = [one for one in instr.defs() if one is not service.result and one.constant is None]
    outputs = [*filter(None, [service.result]), *(one for one in lost if one in dict(inputs))]
    constraints = [f"={{{one.name}}}" for one in outputs] + [f"{{{one.name}}}" for one, _ in inputs]
    constraints += [f"~{{{one.name}}}" for one in lost if one not in outputs] + ["~{memory}"]
    text = as_template([instr], Printer(target_info.target)).strip()
    call = (
        f"asm sideeffect {_quoted(text)}, {_quoted(','.join(constraints))}"
        f"({', '.join(f'{word} {value}' for _, value in inputs)})"
    )
    types = "{" + ", ".join([word] * len(outputs)) + "}"
    lines = [f"%all = call {types} {call}", f"%first = extractvalue {types} %all, 0"]
    if len(outputs) < 2:
        lines = [f"%first = call {word} {call}" if outputs else f"call void {call}"]
    return "\n".join(
        [*lines, f"%r = add {word} {'%first' if service.result else arguments[-1]}, 0"]
    )


def _quoted(text: str) -> str:
    plain = [chr(b) if chr(b).isalnum() and b < 128 else f"\\{b:02X}" for b in text.encode()]
    return '"' + "".join(plain) + '"'


def _starts_from_code(target_info: TargetInfo) -> str:
    """Variables get their first values from a space that C's loads do not reach. A program that
    has no hooks to run then needs none of the library's start."""
    copy = _COPY_FROM_CODE.format(read=_service(target_info, READ_CODE, ["%low", "%high"]))
    return f"""\
@__data_start = external global [0 x i8]
@__data_end = external global [0 x i8]
@__data_load = external global [0 x i8]
@__bss_start = external global [0 x i8]
@__bss_end = external global [0 x i8]
@__isaforge_argv = internal global ptr null
declare void @__isaforge_start()
declare i16 @main(i16, ptr)
define void @{_FROM_CODE}() {{
{copy}
  call void @__isaforge_start()
  unreachable
}}
define void @{_WITHOUT_HOOKS}() {{
{copy}
  br label %more
more:
  %at = phi ptr [@__bss_start, %done], [%after, %clear]
  %clean = icmp eq ptr %at, @__bss_end
  br i1 %clean, label %run, label %clear
clear:
  store volatile i8 0, ptr %at
  %after = getelementptr i8, ptr %at, i16 1
  br label %more
run:
  %status = call i16 @main(i16 0, ptr @__isaforge_argv)
  call void @__isaforge_exit(i16 %status)
  unreachable
}}"""


def console_ir(target_info: TargetInfo) -> str:
    """The three primitives that the C library is written on, and `longjmp`."""
    target, memory, services = target_info.target, target_info.target.memory, target_info.services
    word, integer = f"i{target.data_model.pointer_bits}", f"i{target.data_model.int_bits}"
    unit = f"i{target.word}"  # of a device's register
    cut, extend = ("bitcast", "bitcast") if unit == word else ("trunc", "sext")
    widen = f"%w = {'bitcast' if integer == word else 'sext'} {integer} %x to {word}"

    def transfer(kind: int) -> str:
        service = _service(target_info, kind, ["%w", "%a", "%n"])
        return f"{widen}\n%a = ptrtoint ptr %p to {word}\n{service}\nret {word} %r"

    leave = "call void @llvm.trap()"
    if model.EXIT in services:
        leave = _service(target_info, model.EXIT, ["%w"])
    elif memory.exit is not None:
        store = f"store volatile {unit} %u, {_device(target, memory.exit)}"
        leave = f"%u = {cut} {word} %w to {unit}\n{store}\n{leave}"

    write = f"ret {word} -1"
    put = f"%c = load i8, ptr %at\n%v = zext i8 %c to {word}\n%stop = add i1 0, 0\n"
    if model.WRITE in services:
        write = transfer(model.WRITE)
    elif model.PUTCHAR in services or memory.output is not None:
        if memory.output is None:
            put += _service(target_info, model.PUTCHAR, ["%v"])
        else:
            put += f"%u = {cut} {word} %v to {unit}\n"
            put += f"store volatile {unit} %u, {_device(target, memory.output)}"
        write = _EACH_BYTE.format(word=word, body=put)

    read = f"ret {word} 0"
    if model.READ in services:
        read = transfer(model.READ)
    elif model.GETCHAR in services or memory.input is not None:
        if memory.input is None:
            get = f"{_service(target_info, model.GETCHAR, [])}\n%v = add {word} %r, 0"
        else:
            get = f"%u = load volatile {unit}, {_device(target, memory.input)}\n"
            get += f"%v = {extend} {unit} %u to {word}"
        get += f"\n%end = icmp slt {word} %v, 0\nbr i1 %end, label %done, label %keep\nkeep:\n"
        get += f"%c = trunc {word} %v to i8\nstore i8 %c, ptr %at\n%stop = icmp eq i8 %c, 10"
        read = _EACH_BYTE.format(word=word, body=get)

    parameters = f"({integer} %x, ptr %p, {word} %n)"
    copy = _starts_from_code(target_info) if READ_CODE in services else ""
    return f"""\
{copy}
{_device_symbols(target)}declare void @llvm.trap()
define void @__isaforge_exit({integer} %x) {{
{widen}
{leave}
unreachable
}}
define {word} @__isaforge_write{parameters} {{
{write}
}}
define {word} @__isaforge_read{parameters} {{
{read}
}}
declare void @{_RESUME}({word})
define void @longjmp(ptr %env, {integer} %x) {{
{widen}
%zero = icmp eq {word} %w, 0
%value = select i1 %zero, {word} 1, {word} %w
store {word} %value, ptr %env
%bytes = ptrtoint ptr %env to {word}
%cells = udiv {word} %bytes, {target.mem.cell_bytes}
call void @{_RESUME}({word} %cells)
unreachable
}}
"""


def _function(target_info: TargetInfo, name: str) -> tuple[MachineFunction, list[MachineInstr]]:
    function = MachineFunction(name, Location("start-up code"), len(target_info.target.registers))
    function.blocks.append(MachineBlock())
    function.stage, function.align = mir.LAID_OUT, target_info.code_align
    return function, function.blocks[0].instrs


def generated_assembly(compiler: Compiler, name: str, number: int) -> str | None:
    """A routine that is made from the description, if there is one of this name."""
    if name not in (_SAVE if compiler.target.mem.cell_bytes > 1 else "setjmp", _RESUME):
        return None
    function = _function(compiler.target_info, name)[0]
    switch = ContextSwitch(function, compiler.context.instr_info)
    function.blocks[0].instrs = switch.resume() if name == _RESUME else switch.save()
    return compiler.finish(function, number)


def entry_assembly(compiler: Compiler, hooks: bool = True) -> str:
    """`_start` sets the stack pointer and calls the library's start. `hooks` says that the program
    may have something to run before `main`, or after it."""
    target_info, instr_info = compiler.target_info, compiler.context.instr_info
    function, instrs = _function(target_info, "_start")
    name = "__isaforge_start_from_rom" if target_info.target.memory.rom else "__isaforge_start"
    name = first_values.START if first_values.needs_stores(target_info.target) else name
    if target_info.chains is not None and target_info.target.code is not target_info.target.mem:
        if READ_CODE not in target_info.services:
            raise target_info.lacks("no load from `code`, to give variables their first values")
        name = _FROM_CODE if hooks else _WITHOUT_HOOKS
    abi, start = target_info.abi, Immediate(0, name)
    free = instr_info.volatile | mask_of(abi.preserved) & ~mask_of(abi.reserved)
    empty = Immediate(-abi.bias, "__heap_end" if abi.grows_up else "__stack_top")
    instrs += instr_info.constant(abi.stack, empty, free)
    call = target_info.indirect_call
    if target_info.calls:
        instrs.append(instr_info.transfer(target_info.calls[0], start))
    elif call is not None and call.through is not None:
        register = next(one for one in call.through.registers if units_of(one) & free)
        instrs += [*instr_info.constant(register, start, free), instr_info.transfer(call, register)]
    else:
        raise target_info.lacks("no instruction that calls, to start 'main'; use `run --call`")
    instrs[-1].flags, instrs[-1].extra_uses = mir.CALL, []
    return "\t.text\n" + compiler.finish(function, 0)
