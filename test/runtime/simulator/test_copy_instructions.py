"""`cp.async`, mbarriers, TMA and clusters: what they move, and each fault of their use."""

import dataclasses
import math

import pytest
import torch
from thread_code import (
    GLOBAL,
    SHARED,
    ThreadCode,
    call,
    copy_words,
    memref,
    on_both,
    only,
    point_at,
)

WORDS = "memref<1024xi32>"


def numbers(*shape, dtype=torch.int32):
    return (1 + torch.arange(math.prod(shape))).view(shape).to(dtype)


def copy_async(size):
    """Two groups, of which the second reads only some bytes. Threads then swap halves."""
    a, count = numbers(1024), 32 * size
    lengths = (torch.arange(128) % (size + 1)).int()
    expected = a[: 2 * count].clone()
    expected.view(torch.int8).view(2, 128, size)[1][torch.arange(size) >= lengths[:, None]] = 0
    name = f"cp.async.{'cg' if size == 16 else 'ca'}.shared.global.{size}"
    body = f"""%s = tile.alloc shared "s" at 0 : {WORDS}
        %length = memref.load %lengths[%t] : memref<128xi32>
        %first = arith.muli %t, %n{size} : index
        %second = arith.addi %first, %n{128 * size} : index
        {point_at("%to", "%s", WORDS, "%first")}
        {point_at("%to2", "%s", WORDS, "%second")}
        {point_at("%from", "%a", WORDS, "%first").replace(SHARED, GLOBAL)}
        {point_at("%from2", "%a", WORDS, "%second").replace(SHARED, GLOBAL)}
        {call(name, f"%to : {SHARED}", f"%from : {GLOBAL}")}
        {call("cp.async.commit.group")}
        {call(f"{name}.s", f"%to2 : {SHARED}", f"%from2 : {GLOBAL}", "%length")}
        {call("cp.async.commit.group")} // second
        tile.wait_copies 1
        tile.barrier // first
        {copy_words("%s", WORDS, "%out", memref(expected), count)}
        tile.wait_copies 0
        tile.barrier // second
        %later = arith.addi %t, %n{count} : index
        {copy_words("%s", WORDS, "%out", memref(expected), 2 * count, first="%later")}"""
    return ThreadCode({"a": a, "lengths": lengths, "out": 0 * expected}, body, "sm_80"), expected


@on_both
@pytest.mark.parametrize("size", [4, 8, 16])
def test_cp_async(machine, size):
    code, expected = copy_async(size)
    assert torch.equal(code.run(machine, ".shared.global", "cp.async.wait_group"), expected)


@on_both
def test_waiting_for_all_copies_commits_them(machine):
    code, expected = copy_async(16)
    code = code.changed(call("cp.async.commit.group") + " // second")
    code = code.changed("tile.wait_copies 1", call("cp.async.wait.all"))
    assert torch.equal(code.run(machine, "cp.async.wait_all"), expected)


UNWAITED = r"race between a 4-byte load at .* 's' .* and thread \d+'s cp.async .*; no wait for that"


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("wait_copies 1", "wait_copies 2", UNWAITED),
        ("wait_copies 0", "wait_copies 1", UNWAITED),
        (call("cp.async.commit.group") + " // second", "", UNWAITED),
        ("tile.barrier // first", "", "race between .* cp.async"),
        ("tile.barrier // second", "", "race between .* cp.async"),
        (
            "tile.wait_copies 1",
            f"%own = arith.muli %t, %n4 : index\nmemref.store %w0, %a[%own] : {WORDS}",
            "store at element 0 of 'a'.* and thread 0's cp.async",
        ),
        (
            "%t, %n16",
            "%t, %n8",
            "thread 1 .* misaligned 16-byte cp.async at elements 2 to 5 of 'a'",
        ),
        (
            "%first, %n2048",
            "%first, %n2064",
            "thread 127 .* out-of-bounds 8-byte cp.async at .*'a'",
        ),
        ("%from2, %length", "%from2, %w20", "a 16-byte cp.async that reads 20 bytes"),
    ],
)
def test_faults_of_cp_async(old, new, fault):
    copy_async(16)[0].changed(old, new).assert_fault(fault)


@dataclasses.dataclass(frozen=True)
class Box:
    """Axes go from the outermost. The array's rows are padded, so that its extents are ragged."""

    extents: tuple[int, ...]
    sides: tuple[int, ...]
    origin: tuple[int, ...]
    swizzle: int = 0
    dtype: torch.dtype = torch.int16

    def __str__(self):
        return f"{self.sides} at {self.origin} of {self.extents} under {self.swizzle}"

    def make_array(self):
        return numbers(*self.extents[:-1], (self.extents[-1] + 31) // 16 * 16, dtype=self.dtype)

    def make_map(self, name, array):
        extents, strides = (
            ", ".join(f"%n{number}" for number in reversed(each))
            for each in (self.extents, array.stride()[:-1])
        )
        return f"""%map = tile.tensor_map %{name} extents [{extents}] strides [{strides}]
            box {list(self.sides[::-1])} swizzle {self.swizzle} : {memref(array)}"""

    def match_elements(self):
        """For those in the array: where they are in shared memory, and their coordinates."""
        steps = (
            start + torch.arange(side) for start, side in zip(self.origin, self.sides, strict=True)
        )
        places = torch.stack(torch.meshgrid(*steps, indexing="ij"), -1).flatten(0, -2)
        is_inside = ((places >= 0) & (places < torch.tensor(self.extents))).all(1)
        byte = torch.arange(len(places)) * self.dtype.itemsize
        byte ^= byte >> 3 & max(self.swizzle - 16, 0)
        return byte[is_inside] // self.dtype.itemsize, places[is_inside].unbind(1)

    @property
    def coordinates(self):
        return [f"%w{start}" for start in reversed(self.origin)]


AS_POINTER = "%m = builtin.unrealized_conversion_cast %map : !tile.tensor_map to !llvm.ptr"
BARRIER = f"%signal : {SHARED}"
INIT = call("mbarrier.init.shared", BARRIER, "%w1")
INIT_FENCE = call("fence.mbarrier_init.release.cluster")
AWAIT = "tile.await %signals[%n0] parity %w0 : memref<1xi64>"


def load_box(box):
    a, expected = box.make_array(), torch.zeros(math.prod(box.sides), dtype=box.dtype)
    in_shared, in_array = box.match_elements()
    expected[in_shared] = a[in_array]
    tile = memref(expected)
    load = call(
        f"cp.async.bulk.tensor.g2s.tile.{len(box.sides)}d",
        *("%target : !llvm.ptr<7>", BARRIER, "%m : !llvm.ptr", *box.coordinates),
        *("%mask : i16", "%hint : i64", "%no : i1", "%no : i1", "%w0"),
    )
    expect = f"tile.expect_bytes {expected.nbytes} on %signals[%n0] : memref<1xi64>"
    body = f"""%s = tile.alloc shared "s" at 0 : {tile}
        %signals = tile.alloc shared "signals" at 16384 : memref<1xi64>
        {point_at("%p", "%s", tile)}
        {point_at("%signal", "%signals", "memref<1xi64>")}
        {AS_POINTER}
        %target = llvm.addrspacecast %p : {SHARED} to !llvm.ptr<7>
        %mask = arith.constant 0 : i16
        %hint = arith.constant 0 : i64
        %no = arith.constant false
        {only(0, INIT, INIT_FENCE)}
        tile.barrier
        {only(5, expect, load)}
        {AWAIT}
        {copy_words("%s", tile, "%out", tile, len(expected))}"""
    return ThreadCode({"a": a, "out": expected + 1}, body, prologue=box.make_map("a", a)), expected


def store_box(box, adds=False):
    tile, out = -numbers(math.prod(box.sides), dtype=box.dtype), box.make_array()
    # A store goes on to the end of the 16 bytes that a row ends in.
    extents = *box.extents[:-1], box.extents[-1] + -box.extents[-1] % (16 // box.dtype.itemsize)
    in_shared, in_array = dataclasses.replace(box, extents=extents).match_elements()
    expected = out.clone()
    expected[in_array] = tile[in_shared] + adds * out[in_array]
    store = call(
        f"cp.async.bulk.tensor.{'reduce.add' if adds else 's2g'}.tile.{len(box.sides)}d",
        *(f"%p : {SHARED}", "%m : !llvm.ptr", *box.coordinates, "%hint : i64", "%no : i1"),
    )
    finish = call("cp.async.bulk.commit.group"), call("cp.async.bulk.wait.group.read", "%w0")
    body = f"""%s = tile.alloc shared "s" at 0 : {memref(tile)}
        {point_at("%p", "%s", memref(tile))}
        {AS_POINTER}
        %hint = arith.constant 0 : i64
        %no = arith.constant false
        {copy_words("%a", memref(tile), "%s", memref(tile), len(tile))}
        tile.fence_stores
        tile.barrier // written
        {only(5, store, *finish)}
        // end"""
    return ThreadCode({"a": tile, "out": out}, body, prologue=box.make_map("out", out)), expected


INSIDE = Box((40, 200), (16, 64), (8, 64), 128)
BOXES = [
    INSIDE,
    Box((20, 72), (24, 32), (3, 48), 64),
    Box((9, 20), (16, 8), (0, 16), 32, torch.int32),
    Box((3, 5, 70), (2, 4, 48), (2, 3, 32), 0, torch.int8),
    Box((77,), (32,), (56,)),
    Box((12, 41), (16, 32), (0, 16), 128, torch.int32),
    Box((2, 3, 2, 3, 16), (2, 2, 1, 2, 8), (0, 2, 1, 1, 8)),
    Box((8, 64), (8, 64), (8, 0), 128),
]


@on_both
@pytest.mark.parametrize("box", [*BOXES, Box((20, 72), (16, 64), (-3, -8), 128)], ids=str)
def test_tma_loads(machine, box):
    code, expected = load_box(box)
    instructions = "cp.async.bulk.tensor", "mbarrier.init", "mbarrier.arrive.expect_tx", "try_wait"
    assert torch.equal(code.run(machine, *instructions), expected)


@on_both
@pytest.mark.parametrize("box", BOXES, ids=str)
def test_tma_stores(machine, box):
    code, expected = store_box(box)
    assert torch.equal(code.run(machine, "global.shared::cta", "wait_group.read"), expected)


@on_both
@pytest.mark.parametrize("dtype", [torch.float32, torch.int32], ids=str)
@pytest.mark.parametrize("box", [BOXES[2], BOXES[5]], ids=str)
def test_tma_additions(machine, box, dtype):
    code, expected = store_box(dataclasses.replace(box, dtype=dtype), adds=True)
    assert torch.equal(code.run(machine, "cp.reduce.async.bulk.tensor"), expected)


@on_both
def test_the_tma_additions_of_several_blocks_do_not_race(machine):
    code, once = store_box(BOXES[5], adds=True)
    start = code.arrays["out"]
    out = dataclasses.replace(code, blocks="%n5").run(machine)
    assert torch.equal(out, start + 5 * (once - start))


def test_faults_of_tma_additions():
    store_box(INSIDE, adds=True)[0].assert_fault("a TMA addition of elements of 2 bytes")
    read = "%y = memref.load %out[%n0, %n16] : memref<12x64xi32>\nmemref.store %y, %s[%t] : "
    code = store_box(BOXES[5], adds=True)[0]
    code = code.changed("// end", f"tile.barrier\n{read}memref<512xi32>")
    code.assert_fault("load at element 16 of 'out'.* thread 5's TMA addition .*; no wait")


TILE = "memref<1024xi16>"
CLEAR = f"%zero = arith.constant 0 : i16\nmemref.store %zero, %s[%t] : {TILE}\n"
ARRIVE = call("mbarrier.arrive.shared", BARRIER, into="%state", result="i64")
STUCK = (
    r"deadlock in block 0\n  thread 0 and 127 more wait at the mbarrier at byte 0 of the shared "
    r"buffer 'signals' of 8 bytes, whose phase 0 lacks {} arrivals and {} bytes"
)
WRITE_ARRAY = (
    "%zero = arith.constant 0 : i16\nmemref.store %zero, %a[%n8, %t] : memref<40x224xi16>\n"
)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        (AWAIT, "", r"race between a 2048-byte TMA load at byte 8 of .* 's' .* thread 4's load"),
        ("parity %w0", "parity %w1", "race between .* TMA load"),
        ("expect_bytes 2048", "expect_bytes 2064", STUCK.format("0 of 1", 16)),
        ("expect_bytes 2048", "expect_bytes 1024", STUCK.format("0 of 1", -1024)),
        ("%signal, %w1", "%signal, %w2", STUCK.format("1 of 2", 0)),
        ("%signal, %w1", "%signal, %w0", "an mbarrier for 0 arrivals"),
        (INIT, "", "the mbarrier at .* 'signals' .* is not initialized"),
        (INIT_FENCE, call("mbarrier.inval.shared", BARRIER), "is not initialized"),
        (INIT_FENCE, "", "no fence stands between this TMA load and the initialization"),
        ("tile.barrier", "", "race between .* mbarrier wait .* thread 0's mbarrier.init"),
        ("tile.barrier", CLEAR + "tile.barrier", "TMA load at .*; no proxy fence"),
        ("tile.barrier", WRITE_ARRAY + "tile.fence_stores\ntile.barrier", "'a'.*; no proxy fence"),
        (AWAIT, only(9, ARRIVE) + AWAIT, "thread 9 .* in phase 1 .* follows no wait for phase 0"),
        (
            "tile.expect_bytes",
            "tile.expect_bytes 16 on %signals[%n0] : memref<1xi64>\ntile.expect_bytes",
            "too many arrivals",
        ),
        (
            "%p_start, %n0",
            "%p_start, %n64",
            "out-of-bounds 2048-byte TMA load at byte 64 of .* 's'",
        ),
        ("%m, %w64", "%m, %w4", "a TMA load that starts at byte 8 of a row"),
        ("[%n200, %n40]", "[%n200, %n0]", "a tensor map that the launch could not make"),
        ("strides [%n224]", "strides [%n2240]", "out-of-bounds 128-byte TMA load at .* 'a'"),
    ],
)
def test_faults_of_tma_loads(old, new, fault):
    load_box(INSIDE)[0].changed(old, new).assert_fault(fault)


def load_patches(start, tap, corners=(-1, -2, 0, -1), steps=(2, 3)):
    """Sixteen pixels of three images of 7 x 6. Pairs go along the width first."""
    box = Box((3, 7, 6, 16), (1, 1, 16, 8), (*start[::-1], 8))
    code, expected = load_box(box)
    (x, y, n), image = start, box.make_array()
    for pixel in expected.zero_().view(16, 8):
        if 0 <= x + tap[0] < 6 and 0 <= y + tap[1] < 7 and 0 <= n < 3:
            pixel.copy_(image[n, y + tap[1], x + tap[0], 8:16])
        if (x := x + steps[0]) >= 6 + corners[2]:
            x, y = corners[0], y + steps[1]
        if y >= 7 + corners[3]:
            y, n = corners[1], n + 1
    frame = f"patches [{', '.join(f'%n{each}' for each in corners)}] steps {list(steps)}"
    code = dataclasses.replace(code, prologue=code.prologue.replace(": mem", f"{frame} : mem"))
    taps = "".join(f"%tap{axis} = arith.constant {tap[axis]} : i16\n" for axis in range(2))
    code = code.changed("%mask = ", f"{taps}%mask = ").changed("g2s.tile", "g2s.im2col")
    code = code.changed(", %mask", ", %tap0, %tap1, %mask").changed(
        "i16, i64", "i16, i16, i16, i64"
    )
    return code, expected


@on_both
@pytest.mark.parametrize("start", [(-1, -2, 0), (3, 1, 2), (2, 0, 0), (5, 5, -1)], ids=str)
def test_tma_loads_of_patches(machine, start):
    code, expected = load_patches(start, (1, 2))
    assert torch.equal(code.run(machine, "im2col"), expected)


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        (((-2, 0, 0), (0, 0)), "starts at the pixel -2, outside its frame of -1 to 5"),
        (((0, 6, 0), (0, 0)), "starts at the pixel 6, outside its frame of -2 to 5"),
        (((0, 0, 0), (256, 0)), "a tap of 256"),
        (((0, 0, 0), (0, 0), (-129, 0, 0, 0)), "a tensor map that the launch could not make"),
        (((0, 0, 0), (0, 0), (3, 0, -3, 0)), "a tensor map that the launch could not make"),
    ],
)
def test_faults_of_patches(arguments, fault):
    load_patches(*arguments)[0].assert_fault(fault)


@on_both
def test_bytes_may_be_expected_apart_from_the_arrival(machine):
    code, expected = load_box(INSIDE)
    expect = call("mbarrier.expect.tx.scope.cta.space.cta", BARRIER, "%w2048")
    code = code.changed(
        "tile.expect_bytes 2048 on %signals[%n0] : memref<1xi64>", f"{expect}\n{ARRIVE}"
    )
    invalidate = only(0, call("mbarrier.inval.shared", BARRIER)).replace("%is_0", "%is_first")
    code = code.changed(AWAIT, f"{AWAIT}\ntile.barrier\n{invalidate}")
    assert torch.equal(code.run(machine, "mbarrier.expect_tx", "mbarrier.inval"), expected)


def test_a_box_must_be_aligned():
    code = load_box(INSIDE)[0].changed("box [64, 16]", "box [64, 8]")
    code = code.changed("%p_start, %n0", "%p_start, %n64")
    code.assert_fault("misaligned 1024-byte TMA load at byte 64 of .* 's'", "g2s")


def test_an_arrival_may_not_overtake_one_that_stands_for_a_read():
    code = load_box(INSIDE)[0]
    start = code.body[: code.body.index("%is_5")].replace("tile.barrier", CLEAR + "tile.barrier")
    read = f"%x = memref.load %s[%n0] : {TILE}\nmemref.store %x, %out[%n0] : {TILE}"
    dataclasses.replace(code, body=start + only(1, ARRIVE) + only(2, ARRIVE)).run("sim")
    code = dataclasses.replace(code, body=start + only(1, read, ARRIVE) + only(2, ARRIVE))
    code.assert_fault("thread 2 .* counts in phase 1 .* follows no wait for phase 0")


def test_a_block_outlasts_its_loads():
    code = load_box(INSIDE)[0].changed(AWAIT).changed("to %n1024", "to %n0")
    code.assert_fault("thread 5 of block 0: block 0 may end before this TMA load is done", "g2s")


READ_BACK = f"""tile.barrier
    %y = memref.load %out[%n8, %n64] : memref<40x224xi16>
    memref.store %y, %s[%t] : {TILE}"""


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("tile.fence_stores", "", "TMA store at byte 14 of .* 's' .*; no proxy fence"),
        ("tile.barrier // written", "", "race between .* TMA store"),
        ("// end", CLEAR, "race between .* TMA store"),
        ('wait.group.read"(%w0)', 'wait.group.read"(%w1)', "may end before this TMA store is done"),
        (call("cp.async.bulk.commit.group"), "", "may end before this TMA store is done"),
        ("// end", READ_BACK, "load at element 1856 of 'out'.* thread 5's TMA store .*; no wait"),
        ("%w64, %w8", "%w64, %w-1", "a TMA store that starts at the negative coordinate -1"),
        ("to %n1024", "to %n1000", "uninitialized 2048-byte TMA store at byte 2000"),
    ],
)
def test_faults_of_tma_stores(old, new, fault):
    store_box(INSIDE)[0].changed(old, new).assert_fault(fault)


@on_both
def test_a_full_wait_covers_the_writes_of_a_tma_store(machine):
    code, expected = store_box(INSIDE)
    code = code.changed("// end", READ_BACK).changed("wait.group.read", "wait.group")
    assert torch.equal(code.run(machine), expected)


def test_the_tma_stores_of_one_block_race_with_the_loads_of_another():
    load = (
        "%y = memref.load %out[%n8, %n64] : memref<40x224xi16>\nmemref.store %y, %s[%t] : " + TILE
    )
    code = store_box(INSIDE)[0].changed("%no = ", f"{load}\n%no = ")
    code = code.changed("tile.fence_stores", call("fence.proxy.async"))
    code.run("sim")
    dataclasses.replace(code, blocks="%n2").assert_fault(r"race between its .* block \d's")


RING = "memref<2x128xi32>"
SIGNALS = "memref<2xi64>"
STAGE = """%stage = arith.remui %k, %n2 : index
    %lap = arith.divui %k, %n2 : index
    %laps = arith.index_cast %lap : index to i32
    %parity = arith.andi %laps, %w1 : i32
    %before = arith.xori %parity, %w1 : i32"""
AWAIT_EMPTY = f"tile.await %empty[%stage] parity %before : {SIGNALS}"


def share_rows():
    """The blocks of each pair take turns to load a row for both, through a ring of two stages."""
    a = numbers(12, 128)
    body = f"""%ring = tile.alloc shared "ring" at 0 : {RING}
        %full = tile.alloc shared "full" at 1024 : {SIGNALS}
        %empty = tile.alloc shared "empty" at 1040 : {SIGNALS}
        %rank = arith.remui %b, %n2 : index
        %other = arith.xori %rank, %n1 : index
        %partner = arith.index_cast %other : index to i32
        %pair = arith.divui %b, %n2 : index
        %first = arith.muli %pair, %n6 : index
        tile.producer full %full empty %empty paired : {SIGNALS}, {SIGNALS} {{
          scf.for %k = %n0 to %n6 step %n1 {{
            {STAGE}
            {AWAIT_EMPTY} // to fill
            tile.expect_bytes 512 on %full[%stage] : {SIGNALS}
            %is_turn = arith.cmpi eq, %stage, %rank : index
            scf.if %is_turn {{
              %index = arith.addi %first, %k : index
              %row = arith.index_cast %index : index to i32
              tile.load_box %map[%w0, %row] to %ring[%stage, %n0] on %full[%stage]
                  multicast : {RING}, {SIGNALS}
            }}
          }}
          scf.for %k = %n6 to %n8 step %n1 {{
            {STAGE}
            {AWAIT_EMPTY} // to end
          }}
        }}
        scf.for %k = %n0 to %n6 step %n1 {{
          {STAGE}
          tile.await %full[%stage] parity %parity : {SIGNALS}
          %x = memref.load %ring[%stage, %t] : {RING}
          tile.release %empty[%stage] and %partner fenced : {SIGNALS}
          tile.barrier
          memref.store %x, %out[%b, %k, %t] : memref<4x6x128xi32>
        }}"""
    expected = a.view(2, 6, 128).repeat_interleave(2, 0)
    prologue = Box((12, 128), (1, 128), (0, 0)).make_map("a", a)
    return ThreadCode(
        {"a": a, "out": 0 * expected}, body, blocks="%n4", prologue=prologue
    ), expected


@on_both
def test_a_pair_of_blocks_shares_its_loads(machine):
    code, expected = share_rows()
    instructions = "multicast::cluster", "mapa", "barrier.cluster.wait", "elect.sync", "bar.sync"
    assert torch.equal(code.run(machine, *instructions), expected)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        (f"{AWAIT_EMPTY} // to end", "", r"block 1: block 0 may end before this mbarrier arrival"),
        (f"{AWAIT_EMPTY} // to fill", "", "follows no wait for phase 0|too many arrivals"),
        (" fenced", "", r"TMA load at byte \d+ of the shared buffer 'ring' .*; no proxy fence"),
        ("and %partner", "", r"deadlock in the cluster of block 0\n(?s:.*) of block 1 .* 'empty'"),
        (" multicast", "", "deadlock in the cluster(?s:.*)'full' .* lacks 0 of 1 arrivals and 512"),
        ("%rank, %n1", "%rank, %n2", "an address in block 2 of a cluster of 2"),
    ],
)
def test_faults_of_pairs(old, new, fault):
    share_rows()[0].changed(old, new).assert_fault(fault)


@on_both
def test_a_ring_of_one_block(machine):
    code, expected = share_rows()
    for word in (" paired", " multicast", "and %partner"):
        code = code.changed(word)
    code = code.changed("eq, %stage, %rank", "eq, %stage, %stage")
    assert torch.equal(code.run(machine, "mbarrier.arrive.shared"), expected)


@on_both
@pytest.mark.parametrize("suffix", ["", ".aligned"])
def test_the_barrier_of_a_cluster(machine, suffix):
    """The blocks of a pair swap rows through global memory. Only a producer makes them a pair."""
    out = torch.zeros(4, 2, 128, dtype=torch.int32)
    arrive, wait = (call(f"barrier.cluster.{step}{suffix}") for step in ("arrive", "wait"))
    body = f"""%full = tile.alloc shared at 0 : {SIGNALS}
        %empty = tile.alloc shared at 16 : {SIGNALS}
        tile.producer full %full empty %empty paired : {SIGNALS}, {SIGNALS} {{
        }}
        {call("read.ptx.sreg.cluster.ctarank", into="%rank", result="i32")}
        %own = arith.addi %rank, %w1 : i32
        memref.store %own, %out[%b, %n0, %t] : {memref(out)}
        {arrive}
        {wait}
        %other = arith.xori %b, %n1 : index
        %theirs = memref.load %out[%other, %n0, %t] : {memref(out)}
        memref.store %theirs, %out[%b, %n1, %t] : {memref(out)}"""
    out = ThreadCode({"out": out}, body, blocks="%n4").run(machine, "%cluster_ctarank")
    assert torch.equal(out, torch.tensor([[1, 2], [2, 1]] * 2).int()[..., None].expand(4, 2, 128))


def test_a_grid_is_whole_clusters():
    dataclasses.replace(share_rows()[0], blocks="%n3").assert_fault("not whole clusters of 2")
