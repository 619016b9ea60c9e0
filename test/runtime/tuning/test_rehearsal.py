"""Timed runs see the arguments as a launch would, and change none of them."""

import pytest
import torch

import tilec.triton as triton
import tilec.triton.language as tl


@triton.jit
def look(written, same, other, alignment, distance):
    """Asserts what it finds, and then spoils it."""
    address = written.to(tl.int64)
    tl.device_assert(address % 256 == alignment, "alignment")
    tl.device_assert(same.to(tl.int64) - address == distance, "overlap")
    tl.device_assert((tl.load(written) == 3) & (tl.load(same) == 5) & (tl.load(other) == 9), "data")
    tl.store(written + tl.arange(0, 4), -1)


def time(*arguments):
    kernel, values = look._resolve(arguments, {"debug": True})
    return kernel._time(tuple(values), None, None, 3)


def test_each_run_gets_fresh_copies_that_lie_as_the_arrays_do(target):
    memory = torch.arange(12, dtype=torch.int32, device=target.device)
    written = memory[3:7]
    times = time(written, memory[5:8], memory[9:], written.data_ptr() % 256, 8)
    assert len(times) == 3 and all(0 < each < 10e6 for each in times)
    assert memory.tolist() == list(range(12))


def test_a_fault_in_a_run_is_raised():
    memory = torch.arange(12, dtype=torch.int32)
    with pytest.raises(AssertionError, match="overlap"):
        time(memory[3:7], memory[5:8], memory[9:], memory[3:].data_ptr() % 256, 4)
