"""Blocks that wait for each other, with the compiler's own barriers round each atomic."""

import numpy as np
import pytest
import torch
from sharing_kernels import distribute

import tilec
from tilec.errors import LaunchError

BLOCKS, WIDTH = 40, 96
ROWS, ROW = f"memref<{BLOCKS}x{WIDTH}xi32>", f"memref<{WIDTH}xi32>"


def add_rows_in_turn(take, give):
    """Each block adds its row to `total`, once `take` makes `%wait` false, and then runs `give`."""
    return f"""tile.kernel @in_turn(%a: {ROWS}, %total: {ROW} {{tile.name = "total"}},
                                    %turn: memref<1xi32>) {{
      %c0 = arith.constant 0 : index
      %blocks = arith.constant {BLOCKS} : index
      %width = arith.constant {WIDTH} : index
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      tile.grid (%block) in (%blocks) {{
        %me = arith.index_cast %block : index to i32
        scf.while : () -> () {{
          {take}
          scf.condition(%wait)
        }} do {{
          scf.yield
        }}
        tile.parallel (%i) in (%width) {{
          %x = memref.load %a[%block, %i] : {ROWS}
          %before = memref.load %total[%i] : {ROW}
          %after = arith.addi %before, %x : i32
          memref.store %after, %total[%i] : {ROW}
        }}
        {give}
      }}
    }}"""


def atomic(what, operands=""):
    return f"tile.atomic {what} %turn[%c0 : index] {operands} : memref<1xi32> -> i32\n"


def lock(order="acquire"):
    held = atomic(f"compare_exchange {order} device", "with %one if %zero")
    return f"%held = {held} %wait = arith.cmpi ne, %held, %zero : i32"


UNLOCK = atomic("exchange release device", "with %zero")
LOOK_BACK = f"%done = {atomic('load acquire device')} %wait = arith.cmpi ne, %done, %me : i32"
PASS_ON = atomic("add release device", "with %one")


def launch(source, device="cpu", **options):
    a = torch.randint(100, (BLOCKS, WIDTH), dtype=torch.int32, device=device)
    total, turn = a.new_zeros(WIDTH), a.new_zeros(1)
    tilec.compile(source, **options)(a, total, turn)
    np.testing.assert_array_equal(total.cpu(), a.sum(0).cpu())


@pytest.mark.parametrize("schedule", ["auto", "exact"])
@pytest.mark.parametrize(
    "protocol", [(lock(), UNLOCK), (LOOK_BACK, PASS_ON)], ids=["lock", "chain"]
)
def test_blocks_take_turns(target, protocol, schedule):
    launch(add_rows_in_turn(*protocol), target.device, schedule=schedule)


@pytest.mark.parametrize("take", [lock(), LOOK_BACK], ids=["lock", "chain"])
def test_a_turn_that_never_comes_is_reported(take):
    with pytest.raises(LaunchError, match="deadlock in block"):
        launch(add_rows_in_turn(take, ""), target="sim:sm_90a")


@pytest.mark.parametrize(
    "protocol", [(lock("relaxed"), UNLOCK), (lock(), UNLOCK.replace("release", "relaxed"))]
)
def test_a_relaxed_lock_protects_nothing(protocol):
    with pytest.raises(LaunchError, match=r"race between .* of 'total'"):
        launch(add_rows_in_turn(*protocol), target="sim:sm_90a")


def test_a_release_covers_only_threads_that_have_met_its_own(tmp_path):
    path = tmp_path / "lock.mlir"
    path.write_text(add_rows_in_turn(lock(), UNLOCK))
    lines = distribute(path)
    unlock = next(n for n, line in enumerate(lines) if "exchange release" in line)
    del lines[max(n for n in range(unlock) if "tile.barrier" in lines[n])]
    with pytest.raises(LaunchError, match=r"race between .* of 'total'"):
        launch("\n".join(lines), target="sim:sm_90a")
