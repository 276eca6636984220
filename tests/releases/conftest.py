import pytest

from tests.oracles import call
from tests.releases.archive import FILES


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """A folder with the release's files."""
    folder = tmp_path_factory.mktemp("release")
    for name, data in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


@pytest.fixture(scope="session")
def f_of_40(release):
    """What printed/program.c computes natively."""
    main = '#include "printed/program.c"\nint main(void) { __builtin_printf("%u", f(40)); }'
    call("gcc", "-I", release, "-x", "c", "-", "-o", release / "native", stdin=main)
    return int(call(release / "native"))
