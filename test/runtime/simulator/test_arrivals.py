"""`bar.arrive`, with which a warp counts towards a barrier and goes on."""

import pytest
import torch
from thread_code import ThreadCode, call, memref, on_both

ARRIVE = call("barrier.cta.arrive.aligned.count", "%next", "%w64")
WAIT = call("barrier.cta.sync.aligned.count", "%own", "%w64")
ROUNDS = 3


def draw_in_turns():
    """The warps draw tickets round and round, from the last to the first."""
    out = torch.zeros(ROUNDS, 4, dtype=torch.int32)
    body = f"""%warp = arith.divui %t, %n32 : index
        %lane = arith.remui %t, %n32 : index
        %leads = arith.cmpi eq, %lane, %n0 : index
        %number = arith.index_cast %warp : index to i32
        %own = arith.addi %number, %w1 : i32
        %is_first = arith.cmpi eq, %warp, %n0 : index
        %next = arith.select %is_first, %w4, %number : i32
        scf.if %is_first {{
          {ARRIVE} // to start
        }}
        scf.for %round = %n0 to %n{ROUNDS} step %n1 {{
          {WAIT}
          scf.if %leads {{
            %ticket = tile.atomic add acq_rel device %count[%n0 : index] with %w1
                : memref<1xi32> -> i32
            memref.store %ticket, %out[%round, %warp] : {memref(out)}
          }}
          {call("bar.warp.sync", "%w-1")}
          {ARRIVE}
        }}"""
    return ThreadCode({"count": torch.zeros(1, dtype=torch.int32), "out": out}, body)


@on_both
def test_warps_take_turns(machine):
    expected = torch.arange(4 * ROUNDS, dtype=torch.int32).view(ROUNDS, 4).flip(1)
    assert torch.equal(draw_in_turns().run(machine, "bar.arrive"), expected)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        (f"{ARRIVE} // to start", "", "deadlock"),
        ("// to start", f"\n{ARRIVE}", "barrier 4 for 64 threads is completed by threads that do"),
        ("%is_first, %w4", "%is_first, %w16", "there is no barrier 16"),
        ("(%next, %w64)", "(%next, %w48)", "not a whole number of warps"),
    ],
)
def test_faults(old, new, fault):
    draw_in_turns().changed(old, new).assert_fault(fault)
