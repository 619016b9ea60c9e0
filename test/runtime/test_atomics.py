"""tile.atomic in hand-written IR: every kind and type, contention, orders and special floats."""

import functools
import itertools

import pytest
import torch

import tilec

INTEGERS = {"i8": torch.int8, "i16": torch.int16, "i32": torch.int32, "i64": torch.int64}
FLOATS = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64}
DTYPES = INTEGERS | FLOATS
ORDERS = ("relaxed", "acquire", "release", "acq_rel", "seq_cst")
SCOPES = ("block", "device", "system")


def bits(tensor):
    return tensor.view(INTEGERS[f"i{8 * tensor.element_size()}"])


def unsigned(choose):
    def update(old, value):
        sign = torch.iinfo(old.dtype).min
        return choose(old ^ sign, value ^ sign) ^ sign

    return update


def extremum(is_max):
    """A number beats a NaN, and -0 is below +0."""

    def update(old, value):
        if not old.is_floating_point():
            return (torch.maximum if is_max else torch.minimum)(old, value)
        above = (value > old) | ((value == old) & old.signbit())
        return torch.where(old.isnan() | (~value.isnan() & (above == is_max)), value, old)

    return update


FLOAT_UPDATES = {
    "exchange": lambda _, value: value,
    "add": torch.add,
    "max": extremum(True),
    "min": extremum(False),
}
UPDATES = FLOAT_UPDATES | {
    "and": torch.bitwise_and,
    "or": torch.bitwise_or,
    "xor": torch.bitwise_xor,
    "umax": unsigned(torch.maximum),
    "umin": unsigned(torch.minimum),
}


def updates_of(type_):
    return FLOAT_UPDATES if type_ in FLOATS else UPDATES


def assert_same(found, expected, what):
    found = found.cpu()
    same = (bits(found) == bits(expected)) | (found.isnan() & expected.isnan())
    assert same.all(), f"{what} at {(~same).nonzero().flatten().tolist()}: {found[~same]}"


def edge_values(type_):
    if type_ in INTEGERS:
        info = torch.iinfo(DTYPES[type_])
        return torch.tensor([info.min, -77, -1, 0, 1, 90, info.max], dtype=DTYPES[type_])
    sizes = [0, 1.5, 3, torch.finfo(DTYPES[type_]).max, torch.inf, torch.nan]
    positive = torch.tensor(sizes, dtype=DTYPES[type_])
    signaling = (bits(positive[4:5]) + 1).view(positive.dtype)
    positive = torch.cat([positive, signaling])
    sign = torch.iinfo(bits(positive).dtype).min
    return torch.cat([positive, (bits(positive) | sign).view(positive.dtype)])


@functools.cache
def each_kind(type_, count, space):
    """Row k of `cells` gets the kth kind of update, and row k of `olds` what that gave."""
    kinds = [*updates_of(type_), "compare_exchange", "load"]
    shape = f"{len(kinds)}x{count}x{type_}"
    array, line = f"memref<{shape}, strided<[?, ?]>>", f"memref<{count}x{type_}>"
    memory, memory_type = ("%cells", array) if space == "global" else ("%own", f"memref<{shape}>")
    atomics = []
    for k, kind in enumerate(kinds):
        operands = {"load": "", "compare_exchange": "with %value if %zero"}.get(kind, "with %value")
        order = "acquire" if kind == "load" else ORDERS[k % len(ORDERS)]
        atomics.append(f"""
      %k{k} = arith.constant {k} : index
      %old{k} = tile.atomic {kind} {order} {SCOPES[k % len(SCOPES)]}
          {memory}[%k{k}, %i : index, index] {operands} : {memory_type} -> {type_}
      memref.store %old{k}, %olds[%k{k}, %i] : memref<{shape}>""")

    def copy(source, source_type, target, target_type):
        whole = f"[%c0, %c0] [{len(kinds)}, {count}]"
        op = f"tile.copy {source}{whole} else %zero to {target}{whole}"
        return "" if space == "global" else f"{op} : {source_type} to {target_type}"

    return tilec.compile(f"""
tile.kernel @each_kind(%cells: {array}, %values: {line}, %olds: memref<{shape}>) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = arith.constant {count} : index
  %zero = arith.constant {"0.0" if type_ in FLOATS else 0} : {type_}
  tile.grid (%block) in (%c1) {{
    %own = tile.alloc shared : memref<{shape}>
    {copy("%cells", array, memory, memory_type)}
    tile.parallel (%i) in (%count) {{
      %value = memref.load %values[%i] : {line}
      {"".join(atomics)}
    }}
    {copy(memory, memory_type, "%cells", array)}
  }}
}}""")


@pytest.mark.parametrize(
    ("type_", "space"),
    [
        *((type_, "global") for type_ in DTYPES),
        *itertools.product(("i8", "bf16", "f32"), ["shared"]),
    ],
)
def test_each_kind_on_every_pair_of_edge_values(target, type_, space):
    edges = edge_values(type_)
    old, value = edges.repeat_interleave(len(edges)), edges.repeat(len(edges))
    expected = {kind: update(old, value) for kind, update in updates_of(type_).items()}
    expected |= {"compare_exchange": torch.where(bits(old) == 0, value, old), "load": old}

    # The cells are a transposed view, with a neighbour on each side that must not change.
    padded = torch.full((len(old), 2 * len(expected) + 1), 5, dtype=old.dtype)
    padded[:, 1::2] = old[:, None]
    padded = padded.to(target.device)
    cells = padded[:, 1::2].T
    olds = torch.zeros(cells.shape, dtype=old.dtype, device=target.device)
    each_kind(type_, len(old), space)(cells, value.to(target.device), olds)
    for k, (kind, after) in enumerate(expected.items()):
        assert_same(cells[k], after, kind)
        assert_same(olds[k], old, f"the result of {kind}")
    assert (padded[:, ::2] == 5).all()


@pytest.mark.parametrize("type_", ["i8", "i16", "i64", "f16", "bf16", "f32"])
def test_contended_neighbours_lose_no_update(target, type_):
    """Three cells, which share a word if they are narrow, each meet 40 threads of 4 blocks."""
    cells = f"memref<3x{type_}>"
    kernel = tilec.compile(f"""
tile.kernel @contend(%values: memref<4x30x{type_}>, %sums: {cells}, %peaks: {cells}) {{
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c30 = arith.constant 30 : index
  tile.grid (%block) in (%c4) {{
    tile.parallel (%i) in (%c30) {{
      %value = memref.load %values[%block, %i] : memref<4x30x{type_}>
      %cell = arith.remui %i, %c3 : index
      %0 = tile.atomic add relaxed device %sums[%cell : index] with %value : {cells} -> {type_}
      %1 = tile.atomic max relaxed device %peaks[%cell : index] with %value : {cells} -> {type_}
    }}
  }}
}}""")
    values = torch.randint(-3, 1, (40, 3)) - torch.tensor([0, 1, -2])
    sums = torch.zeros(3, dtype=DTYPES[type_], device=target.device)
    peaks = torch.full_like(sums, torch.nan if type_ in FLOATS else -100)
    kernel(values.view(4, 30).to(sums), sums, peaks)
    assert torch.equal(sums, values.sum(0).to(sums))
    assert torch.equal(peaks, values.amax(0).to(sums))


@pytest.mark.parametrize("schedule", ["auto", "exact"])
def test_a_tile_smaller_than_its_threads_is_added_once(target, schedule):
    """The old values are used three times, and broadcast."""
    kernel = tilec.compile(
        """
tile.kernel @add(%cells: memref<5xi32>, %seen: memref<?x5xi32>, %blocks: index) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c256 = arith.constant 256 : index
  tile.grid (%block) in (%blocks) threads(%c256) {
    %places = tile.iota : tensor<5xindex>
    %ones = arith.constant dense<1> : tensor<5xi32>
    %old = tile.atomic add acq_rel device %cells[%places : tensor<5xindex>] with %ones
        : memref<5xi32> -> tensor<5xi32>
    %twice = arith.addi %old, %old : tensor<5xi32>
    %rows = tile.broadcast %old : tensor<5xi32> to tensor<64x5xi32>
    %more = tile.broadcast %twice : tensor<5xi32> to tensor<64x5xi32>
    %thrice = arith.addi %rows, %more : tensor<64x5xi32>
    %top = arith.muli %block, %c64 : index
    tile.write %thrice, %seen[%top, %c0] : tensor<64x5xi32> -> memref<?x5xi32>
  }
}""",
        schedule=schedule,
    )
    cells = torch.zeros(5, dtype=torch.int32, device=target.device)
    seen = torch.full((7, 64, 5), -1).to(cells)
    kernel(cells, seen.view(-1, 5), 7)
    assert cells.tolist() == [7] * 5
    assert (seen == seen[:, :1]).all()
    assert seen[:, 0].T.sort().values.tolist() == [list(range(0, 21, 3))] * 5


@pytest.mark.parametrize("schedule", ["auto", "exact"])
def test_a_block_takes_one_ticket_that_all_its_threads_see(target, schedule):
    kernel = tilec.compile(
        """
tile.kernel @tickets(%next: !tile.ptr<i32>, %seen: memref<?x200xi32>, %blocks: index) {
  %c200 = arith.constant 200 : index
  %one = arith.constant 1 : i32
  tile.grid (%block) in (%blocks) {
    %ticket = tile.atomic add relaxed device %next with %one : !tile.ptr<i32> -> i32
    tile.parallel (%i) in (%c200) {
      memref.store %ticket, %seen[%block, %i] : memref<?x200xi32>
    }
  }
}""",
        schedule=schedule,
    )
    counter = torch.zeros(1, dtype=torch.int32, device=target.device)
    seen = torch.full((37, 200), -1).to(counter)
    kernel(counter, seen, 37)
    assert counter.item() == 37
    assert (seen == seen[:, :1]).all()
    assert sorted(seen[:, 0].tolist()) == list(range(37))


def test_masked_and_outside_elements_give_zero_and_change_nothing(target):
    kernel = tilec.compile("""
tile.kernel @add(%cells: memref<?xi32>, %live: memref<8xi1>, %olds: memref<8xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %false = arith.constant false
  tile.grid (%block) in (%c1) {
    %lanes = tile.iota : tensor<8xindex>
    %shift = arith.constant dense<2> : tensor<8xindex>
    %places = arith.subi %lanes, %shift : tensor<8xindex>
    %ones = arith.constant dense<1> : tensor<8xi32>
    %mask = tile.read %live[%c0] else %false : memref<8xi1> -> tensor<8xi1>
    %old = tile.atomic add relaxed device %cells[%places : tensor<8xindex>] with %ones where %mask
        : memref<?xi32> -> tensor<8xi32>
    tile.write %old, %olds[%c0] : tensor<8xi32> -> memref<8xi32>
  }
}""")
    padded = torch.arange(10, 18, dtype=torch.int32, device=target.device)
    olds = torch.full_like(padded, -1)
    kernel(padded[2:6], padded != 13, olds)
    assert padded.tolist() == [10, 11, 13, 13, 15, 16, 16, 17]
    assert olds.tolist() == [0, 0, 12, 0, 14, 15, 0, 0]


def test_a_spin_lock_guards_plain_accesses(target):
    kernel = tilec.compile("""
tile.kernel @locked(%lock: !tile.ptr<i32>, %totals: memref<100xi32>, %blocks: index) {
  %c100 = arith.constant 100 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  tile.grid (%block) in (%blocks) {
    scf.while : () -> () {
      %held = tile.atomic compare_exchange acquire device %lock with %one if %zero
          : !tile.ptr<i32> -> i32
      %busy = arith.cmpi ne, %held, %zero : i32
      scf.condition(%busy)
    } do {
      scf.yield
    }
    tile.parallel (%i) in (%c100) {
      %total = memref.load %totals[%i] : memref<100xi32>
      %more = arith.addi %total, %one : i32
      memref.store %more, %totals[%i] : memref<100xi32>
    }
    %0 = tile.atomic exchange release device %lock with %zero : !tile.ptr<i32> -> i32
  }
}""")
    blocks = {"cpu": 100_000, "cuda": 1000}.get(target.name, 12)
    lock, totals = (torch.zeros(n, dtype=torch.int32, device=target.device) for n in (1, 100))
    kernel(lock, totals, blocks)
    assert lock.item() == 0
    assert totals.tolist() == [blocks] * 100


def test_a_block_waits_for_the_one_before_it(target):
    kernel = tilec.compile("""
tile.kernel @chain(%sums: memref<?xi32>, %blocks: index) {
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %three = arith.constant 3 : i32
  tile.grid (%block) in (%blocks) {
    %before = scf.while : () -> i32 {
      %sum = tile.atomic load acquire device %sums[%block : index] : memref<?xi32> -> i32
      %missing = arith.cmpi eq, %sum, %zero : i32
      scf.condition(%missing) %sum : i32
    } do {
    ^bb0(%unused: i32):
      scf.yield
    }
    %next = arith.addi %block, %c1 : index
    %more = arith.addi %before, %three : i32
    %0 = tile.atomic exchange release device %sums[%next : index] with %more : memref<?xi32> -> i32
  }
}""")
    sums = torch.tensor([1] + [0] * 50, dtype=torch.int32, device=target.device)
    kernel(sums, 50)
    assert sums.tolist() == list(range(1, 152, 3))


def test_iterations_keep_their_own_local_buffers(target):
    """On the CPU, all of a vectorizable loop's iterations use one piece of the stack."""
    kernel = tilec.compile("""
tile.kernel @pick(%pairs: memref<256x2xi32>, %which: memref<256xi32>, %out: memref<256xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  tile.grid (%block) in (%c1) {
    tile.parallel (%i) in (%c256) {
      %own = tile.alloc local : memref<2xi32>
      %first = memref.load %pairs[%i, %c0] : memref<256x2xi32>
      %second = memref.load %pairs[%i, %c1] : memref<256x2xi32>
      %choice = memref.load %which[%i] : memref<256xi32>
      memref.store %first, %own[%c0] : memref<2xi32>
      memref.store %second, %own[%c1] : memref<2xi32>
      %k = arith.index_cast %choice : i32 to index
      %picked = memref.load %own[%k] : memref<2xi32>
      memref.store %picked, %out[%i] : memref<256xi32>
    }
  }
}""")
    pairs = torch.arange(512, dtype=torch.int32, device=target.device).view(256, 2)
    which = torch.randint(0, 2, (256,)).to(pairs)
    out = torch.zeros_like(which)
    kernel(pairs, which, out)
    assert torch.equal(out, pairs[:, 0] + which)
