"""The compiler's barriers are enough, and the simulator finds each fault that is planted."""

import re

import numpy as np
import pytest
import torch
from sharing_kernels import (
    ROW,
    ROWS,
    SHARED_CASES,
    Case,
    add_reversed,
    alloc,
    distribute,
    drop_each_barrier,
    each,
    kernel,
    make_input,
    store,
    thrice,
)

import tilec
from tilec.errors import LaunchError

CASES = SHARED_CASES | {
    "global_read_back": Case(
        kernel(
            each("%v = arith.addi %x, %one : i32", f"memref.store %v, %a[%row, %i] : {ROWS}")
            + each(
                f"%y = memref.load %a[%row, %j] : {ROWS}",
                f"memref.store %y, %out[%row, %i] : {ROWS}",
            )
        ),
        lambda a: a[:, ::-1] + 1,
    )
}


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(source):
        (tmp_path / "rows.mlir").write_text(source)
        return "rows.mlir"

    return write


def simulate(source):
    a = make_input()
    out = np.zeros_like(a)
    tilec.compile(source, target="sim:sm_90a", schedule="exact")(a, out)
    return out


def find_line(source, text):
    return next(number for number, line in enumerate(source.splitlines(), 1) if text in line)


@pytest.mark.parametrize("schedule", ["auto", "exact"])
@pytest.mark.parametrize("name", CASES)
def test_needs_no_barrier_of_the_users(target, name, schedule):
    a = torch.from_numpy(make_input()).to(target.device)
    out = torch.zeros_like(a)
    tilec.compile(CASES[name].source, schedule=schedule)(a, out)
    np.testing.assert_array_equal(out.cpu(), CASES[name].reference(make_input()))


@pytest.mark.parametrize("name", CASES)
def test_each_missing_barrier_is_a_race(save, name):
    lines = distribute(save(CASES[name].source))
    np.testing.assert_array_equal(simulate("\n".join(lines)), CASES[name].reference(make_input()))
    faulty = drop_each_barrier(lines)
    assert faulty
    for source in faulty:
        with pytest.raises(LaunchError, match="race between"):
            simulate(source)


def test_a_race_names_its_lines_threads_and_buffer(save):
    source = CASES["exchange"].source
    (faulty,) = drop_each_barrier(distribute(save(source)))
    with pytest.raises(LaunchError) as caught:
        simulate(faulty)
    assert re.search(
        rf"rows.mlir:{find_line(source, 'memref.store')}:.*thread 64 of block 0: race between a "
        r"4-byte store at byte 256 of the shared buffer 's' of 512 bytes and thread 63's load "
        rf"\(rows.mlir:{find_line(source, 'load %s')}:\d+\)",
        str(caught.value),
    )


def test_a_race_in_reused_storage_names_both_buffers(save):
    faulty = drop_each_barrier(distribute(save(CASES["reused_storage"].source)))
    with pytest.raises(LaunchError, match=r"'first' .* store in the shared buffer 'second'"):
        simulate(faulty[1])


def test_a_race_in_global_memory_names_the_argument(save):
    faulty = drop_each_barrier(distribute(save(CASES["global_read_back"].source)))
    with pytest.raises(LaunchError, match=r"race between a 4-byte \w+ at element 64 of 'a'"):
        simulate(faulty[0])


def fill_40(name):
    return each(
        "%low = arith.cmpi slt, %i, %c40 : index", f"tile.guard %low {{\n{store('%x', name)}\n}}"
    )


def test_reading_what_nothing_wrote():
    with pytest.raises(
        LaunchError, match=r"uninitialized .* byte 508 .* 's' .*nothing has written"
    ):
        simulate(kernel(alloc("s") + fill_40("s") + add_reversed("s")))


def test_reading_what_an_earlier_buffer_left():
    first = alloc("old") + each(store("%x", "old")) + add_reversed("old")
    with pytest.raises(LaunchError, match=r"uninitialized .* 'new' .* written to .* 'old'"):
        simulate(kernel(first + alloc("new") + thrice(fill_40("new") + add_reversed("new"))))


@pytest.mark.parametrize(("shift", "fault"), [(1, "thread 127 .* 512"), (-1, "thread 0 .* -4")])
def test_bounds_are_those_of_the_buffer(shift, fault):
    # There is valid shared memory on either side of `middle`. Each thread's own code is unguarded.
    source = f"""tile.kernel @overrun(%a: {ROWS}, %out: {ROWS}) {{
      %c1 = arith.constant 1 : index
      %c128 = arith.constant 128 : index
      %shift = arith.constant {shift} : index
      %one = arith.constant 1 : i32
      tile.grid (%block) in (%c1) threads(%c128) {{
        tile.group (%g) in 1 of 128 threads distributed {{
          %middle = tile.alloc shared "middle" at 512 : {ROW}
          %last = tile.alloc shared "last" at 1024 : {ROW}
          %i = tile.thread_id
          %j = arith.addi %i, %shift : index
          {store("%one", "last")}
          {store("%one", "middle", "%j")}
        }}
      }}
    }}"""
    with pytest.raises(LaunchError, match=f"{fault} of the shared buffer 'middle' of 512 bytes"):
        simulate(source)
