"""Start-up and console code, compiled for each target from what its description has.

None of it is assembly, so it survives any change to the instructions.
"""

from __future__ import annotations

from backend import mir
from backend.driver.compiler import Compiler
from backend.frontend.jump_buffer import jump_buffer
from backend.mir import MachineBlock, MachineFunction, MachineInstr
from backend.target.target_info import Service, TargetInfo
from isa import model
from isa.model import Immediate, Register, Value
from isa.source import Location

_SERVICES = {
    model.EXIT: "__isaforge_system_exit",
    model.WRITE: "__isaforge_system_write",
    model.READ: "__isaforge_system_read",
    model.PUTCHAR: "__isaforge_system_putchar",
    model.GETCHAR: "__isaforge_system_getchar",
}
_RESUME = "__isaforge_resume"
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


def _device(address: int, word: str) -> str:
    return f"ptr inttoptr ({word} {address} to ptr)"


def console_ir(target_info: TargetInfo) -> str:
    """The three primitives that the C library is written on, and `longjmp`."""
    memory, services, word = (
        target_info.target.memory,
        target_info.services,
        f"i{target_info.target.word}",
    )
    integer = f"i{target_info.target.data_model.int_bits}"
    widen = f"%w = {'bitcast' if integer == word else 'sext'} {integer} %x to {word}"
    transfer = f"%r = call {word} @{{}}({word} %w, ptr %p, {word} %n)\nret {word} %r"

    leave = "call void @llvm.trap()"
    if model.EXIT in services:
        leave = f"call void @{_SERVICES[model.EXIT]}({word} %w)"
    elif memory.exit is not None:
        leave = f"store volatile {word} %w, {_device(memory.exit, word)}\n{leave}"

    write = f"ret {word} -1"
    put = f"%c = load i8, ptr %at\n%v = zext i8 %c to {word}\n%stop = add i1 0, 0\n"
    if model.WRITE in services:
        write = f"{widen}\n{transfer.format(_SERVICES[model.WRITE])}"
    elif model.PUTCHAR in services or memory.output is not None:
        if memory.output is None:
            put += f"call void @{_SERVICES[model.PUTCHAR]}({word} %v)"
        else:
            put += f"store volatile {word} %v, {_device(memory.output, word)}"
        write = _EACH_BYTE.format(word=word, body=put)

    read = f"ret {word} 0"
    if model.READ in services:
        read = f"{widen}\n{transfer.format(_SERVICES[model.READ])}"
    elif model.GETCHAR in services or memory.input is not None:
        if memory.input is None:
            get = f"%v = call {word} @{_SERVICES[model.GETCHAR]}()"
        else:
            get = f"%v = load volatile {word}, {_device(memory.input, word)}"
        get += f"\n%end = icmp slt {word} %v, 0\nbr i1 %end, label %done, label %keep\nkeep:\n"
        get += f"%c = trunc {word} %v to i8\nstore i8 %c, ptr %at\n%stop = icmp eq i8 %c, 10"
        read = _EACH_BYTE.format(word=word, body=get)

    parameters = f"({integer} %x, ptr %p, {word} %n)"
    return f"""\
declare void @llvm.trap()
declare void @{_SERVICES[model.EXIT]}({word})
declare {word} @{_SERVICES[model.WRITE]}({word}, ptr, {word})
declare {word} @{_SERVICES[model.READ]}({word}, ptr, {word})
declare void @{_SERVICES[model.PUTCHAR]}({word})
declare {word} @{_SERVICES[model.GETCHAR]}()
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
declare void @{_RESUME}(ptr)
define void @longjmp(ptr %env, {integer} %x) {{
{widen}
%zero = icmp eq {word} %w, 0
%value = select i1 %zero, {word} 1, {word} %w
store {word} %value, ptr %env
call void @{_RESUME}(ptr %env)
unreachable
}}
"""


def _function(target_info: TargetInfo, name: str) -> tuple[MachineFunction, list[MachineInstr]]:
    function = MachineFunction(name, Location("start-up code"), len(target_info.target.registers))
    function.blocks.append(MachineBlock())
    return function, function.blocks[0].instrs


def _service(compiler: Compiler, name: str, service: Service) -> MachineFunction:
    """A C function that moves its arguments to where an instruction wants them, and runs it."""
    target_info = compiler.target_info
    abi = target_info.abi
    function, instrs = _function(target_info, name)
    if len(abi.arguments) < len(service.arguments):
        raise target_info.lacks("too few argument registers for its system calls")
    held: list[tuple[Register, Register]] = []
    for source, wanted in zip(abi.arguments, service.arguments, strict=False):
        if wanted is not None:
            held.append((wanted, function.virtual(target_info.word_class())))
            instrs.append(mir.pseudo(mir.COPY, [held[-1][1], source]))
    instrs += [mir.pseudo(mir.COPY, [wanted, value]) for wanted, value in held]
    instrs += [mir.pseudo(mir.CONST, [register, Immediate(n)]) for register, n in service.presets]
    instrs.append(service.step.build([], 0))
    if service.result is not None:
        instrs.append(mir.pseudo(mir.COPY, [abi.results[0], service.result]))
    instrs.append(_return(compiler))
    return function


def _return(compiler: Compiler) -> MachineInstr:
    target_info = compiler.target_info
    if target_info.returns is None:
        raise target_info.lacks("no instruction that returns from a call")
    instr = compiler.context.instr_info.transfer(target_info.returns, Value())
    instr.flags, instr.extra_uses = mir.RETURN, target_info.abi.results[:1]
    return instr


def _context_switch(compiler: Compiler, name: str) -> MachineFunction:
    """`setjmp` fills a buffer and returns 0. Its counterpart returns from that same call again,
    with the buffer's first word as the result."""
    target_info, instr_info, saving = (
        compiler.target_info,
        compiler.context.instr_info,
        name != _RESUME,
    )
    abi, word = target_info.abi, target_info.target.word
    if len(abi.arguments) < 2:
        raise target_info.lacks("too few argument registers for 'setjmp'")
    function, instrs = _function(target_info, name)
    pointer, spare = abi.arguments[:2]
    passed = 0  # how far the pointer has moved, where offsets do not reach

    def access(store: bool, register: Register, base: Register, offset: int) -> None:
        nonlocal passed
        distance = offset - passed if base is pointer else offset
        code = instr_info.access(store, register, base, distance)
        if code is None and base is pointer:
            step = instr_info.add_immediate(pointer, pointer, distance)
            near = instr_info.access(store, register, pointer, 0)
            code, passed = None if step is None or near is None else step + near, offset
        if code is None:
            raise target_info.lacks(f"no way for 'setjmp' to save {register.name}")
        instrs.extend(code)

    for register, offset in jump_buffer(abi, word)[0]:
        if register is not None and register is not abi.stack:
            access(saving, register, pointer, offset)
        elif saving:
            if register is None:
                access(False, spare, abi.stack, 0)
            instrs += [] if register is None else instr_info.copy(spare, register)
            access(True, spare, pointer, offset)
        else:
            access(False, spare, pointer, offset)
            instrs += [] if register is None else instr_info.copy(register, spare)
            if register is None:
                access(True, spare, abi.stack, 0)
    if saving:
        instrs += instr_info.constant(abi.results[0], Immediate(0))
    else:
        access(False, abi.results[0], pointer, 0)
    instrs.append(_return(compiler))
    function.stage = mir.LAID_OUT
    return function


def generated_assembly(compiler: Compiler, name: str, number: int) -> str | None:
    """A routine that is made from the description, if there is one of this name."""
    if name in ("setjmp", _RESUME):
        return compiler.finish(_context_switch(compiler, name), number)
    for kind, service in compiler.target_info.services.items():
        if _SERVICES.get(kind) == name:
            return compiler.finish(_service(compiler, name, service), number)
    return None


def entry_assembly(compiler: Compiler) -> str:
    """`_start` sets the stack pointer and calls the library's start."""
    target_info, instr_info = compiler.target_info, compiler.context.instr_info
    function, instrs = _function(target_info, "_start")
    spare = target_info.abi.results[0]
    instrs += instr_info.constant(spare, Immediate(0, "__stack_top"))
    instrs += instr_info.copy(target_info.abi.stack, spare)
    start = Immediate(0, "__isaforge_start")
    if target_info.calls:
        instrs.append(instr_info.transfer(target_info.calls[0], start))
    elif target_info.indirect_call is not None:
        instrs += [
            *instr_info.constant(spare, start),
            instr_info.transfer(target_info.indirect_call, spare),
        ]
    else:
        raise target_info.lacks("no instruction that calls, to start 'main'; use `run --call`")
    instrs[-1].flags, instrs[-1].extra_uses = mir.CALL, []
    function.stage = mir.LAID_OUT
    return "\t.text\n" + compiler.finish(function, 0)
