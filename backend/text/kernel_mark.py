"""What a kernel asks of its launch, as the one string that IR and machine IR both give it."""

from __future__ import annotations

import re
from typing import Final

from backend.ir import Kernel, KernelArgument
from isa.model import Target
from isa.model.kernel_code import HIDDEN
from isa.source import Location, error, suggest

_FORM: Final = re.compile(
    r"(\S+) align=(\d{1,9}) shared=(\d{1,10}) uses=(\S*)"
    r" arguments=((?:\d{1,9}:\d{1,9}(?::\d{1,9})?,?)*)"
)
_USAGE: Final = (
    "CONVENTION align=BYTES shared=BYTES uses=NAME,... arguments=OFFSET:SIZE[:SPACE],..."
)


def format_kernel(kernel: Kernel) -> str:
    arguments = [
        f"{one.offset}:{one.size}" + (f":{one.address_space}" if one.address_space >= 0 else "")
        for one in kernel.arguments
    ]
    sizes = f"align={kernel.align} shared={kernel.shared}"
    uses = ",".join(kernel.uses)
    return f"{kernel.convention} {sizes} uses={uses} arguments={','.join(arguments)}"


def read_kernel(text: str, target: Target, where: Location) -> Kernel:
    found = _FORM.fullmatch(text)
    if found is None:
        raise error(where, f"expected `{_USAGE}`")
    known = target.data_model.kernels
    if found[1] not in known:
        raise error(where, f"there are no kernels of '{found[1]}'{suggest(found[1], known)}")
    kernel = Kernel(found[1])
    kernel.align, kernel.shared = int(found[2]), int(found[3])
    kernel.uses = [name for name in found[4].split(",") if name]
    convention = target.conventions[kernel.convention]
    assert convention.code is not None
    names = [*[part.name for part in convention.entry], HIDDEN, *convention.code.modes]
    for name in kernel.uses:
        if name not in names:
            raise error(where, f"'{name}' is not part of the entry state{suggest(name, names)}")
    for item in filter(None, found[5].split(",")):
        numbers = [int(number) for number in item.split(":")] + [-1]
        kernel.arguments.append(KernelArgument(numbers[0], numbers[1], numbers[2]))
    return kernel
