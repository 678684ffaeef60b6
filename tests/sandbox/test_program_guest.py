"""What the driver relies on in the pinned QuickJS build, whose exports are not published."""

import pytest
from support.sandboxes import BlockingSandbox

from callwright.config.folders import cache_folder
from callwright.sandbox.compiled import load_module

# The numbers of 32-bit parameters and results.
FUNCTIONS = {
    "qjs_alloc": (1, 1),
    "qjs_free": (2, 0),
    "qjs_last_ptr": (0, 1),
    "qjs_last_len": (0, 1),
    "new_undefined": (0, 1),
    "new_string": (2, 1),
    "get_string": (1, 1),
    "free_value": (1, 0),
    "eval_code": (3, 1),
    "call_function": (5, 1),
    "execute_pending_jobs": (0, 1),
}


@pytest.fixture(scope="module")
def guest():
    return load_module(str(cache_folder()))[1]


def test_the_exports_have_the_signatures_that_the_driver_calls(guest):
    exports = {one.name: one.type for one in guest.exports}

    for name, counts in FUNCTIONS.items():
        signature = [
            [str(kind) for kind in side] for side in (exports[name].params, exports[name].results)
        ]
        assert signature == [["i32"] * count for count in counts], name
    assert exports["__stack_pointer"].mutable
    assert not exports["memory"].is_64


def test_the_guest_imports_nothing_that_opens_a_file_or_a_socket(guest):
    assert {one.name for one in guest.imports} == {
        *("host_interrupt", "host_call", "host_module_normalize", "host_module_load"),
        *("clock_time_get", "random_get", "environ_get", "environ_sizes_get", "proc_exit"),
        *("fd_close", "fd_fdstat_get", "fd_seek", "fd_write"),
    }


def test_jobs_run_on_past_the_guests_batch_of_100_000():
    with BlockingSandbox() as sandbox:
        run = sandbox.run("let n = 0; while (n < 120_000) n += await 1; await tools.echo(n)")

    assert run.calls == [["echo", "120000"]]
