"""`mma.sync`, `ldmatrix`, `stmatrix` and `wgmma`: their layouts, and each fault of their use."""

import dataclasses

import pytest
import torch
from thread_code import DTYPES, SHARED, ThreadCode, call, copy_words, memref, on_both, point_at

T = torch.arange(128)[:, None]
WARP, LANE = T // 32, T % 32
GROUP, QUARTER = LANE // 4, LANE % 4


def small(element, *shape):
    return torch.randint(-3, 4, shape).to(DTYPES[element])


def as_registers(elements):
    elements = elements.contiguous()
    return elements if elements.dtype == torch.float64 else elements.view(torch.int32)


def blur(x, element):
    """Sets the bits of an f32 that tf32 drops."""
    if element != "f32":
        return x
    return (x.view(torch.int32) | torch.randint(1 << 13, x.shape, dtype=torch.int32)).view(x.dtype)


def place_operand(rows, depth, size):
    """The warp, the row and the step of depth of each element of each thread's fragment."""
    i, each = torch.arange(rows * depth // 32), max(4 // size, 1)
    register, strips = i // each, rows // 8
    k = each * (QUARTER + 4 * (register // strips)) + i % each
    return WARP, GROUP + 8 * (register % strips), k


def place_sums(rows, columns):
    i = torch.arange(rows * columns // 32)
    return WARP, GROUP + 8 * (i // 2 % 2), 2 * QUARTER + i % 2 + 8 * (i // 4)


def load_row(name, array):
    """Loads `%{name}0`, `%{name}1`, ... from the thread's row of an array, and lists them."""
    names = [f"%{name}{i}" for i in range(array.shape[1])]
    loads = [f"{x} = memref.load %{name}[%t, %n{i}] : {memref(array)}" for i, x in enumerate(names)]
    return "\n".join(loads), ", ".join(names)


def store_row(values, array):
    stores = (f"memref.store {x}, %out[%t, %n{i}] : {memref(array)}" for i, x in enumerate(values))
    return "\n".join(stores)


def mma(arch, rows, depth, left, right, total):
    a, b, c = small(left, 4, rows, depth), small(right, 4, 8, depth), small(total, 4, rows, 8)
    expected = (a.double() @ b.double().mT + c.double()).to(c.dtype)[place_sums(rows, 8)]
    arrays = {
        "lhs": as_registers(blur(a, left)[place_operand(rows, depth, a.itemsize)]),
        "rhs": as_registers(blur(b, right)[place_operand(8, depth, b.itemsize)]),
        "c": c[place_sums(rows, 8)],
    }
    loads, (lhs, rhs, sums) = zip(*(load_row(*item) for item in arrays.items()), strict=True)
    word, count = "f64" if total == "f64" else "i32", expected.shape[1]
    types = [word] * (arrays["lhs"].shape[1] + arrays["rhs"].shape[1]) + [total] * count
    body = "\n".join(loads)
    body += f"""
        %d:{count} = tile.mma {left} [{lhs}], {right} [{rhs}] plus [{sums}]
            : ({", ".join(types)}) -> ({", ".join([total] * count)})
        {store_row([f"%d#{i}" for i in range(count)], expected)}"""
    return ThreadCode(arrays | {"out": torch.zeros_like(expected)}, body, arch), expected


@on_both
@pytest.mark.parametrize(
    "form",
    [
        "sm_75 16 8 f16 f16 f32",
        "sm_75 16 8 f16 f16 f16",
        "sm_75 8 16 i8 i8 i32",
        "sm_80 16 16 f16 f16 f32",
        "sm_80 16 16 f16 f16 f16",
        "sm_80 16 16 bf16 bf16 f32",
        "sm_80 16 8 bf16 bf16 f32",
        "sm_80 16 8 f32 f32 f32",
        "sm_80 16 4 f32 f32 f32",
        "sm_80 16 32 i8 i8 i32",
        "sm_80 16 16 i8 i8 i32",
        "sm_80 8 4 f64 f64 f64",
        "sm_90a 16 4 f64 f64 f64",
        "sm_100 16 32 f8E4M3FN f8E5M2 f32",
    ],
)
def test_mma(machine, form):
    arch, rows, depth, *types = form.split()
    code, expected = mma(arch, int(rows), int(depth), *types)
    out = code.run(machine, f"mma.sync.aligned.m{rows}n8k{depth}.")
    torch.testing.assert_close(out, expected, rtol=0, atol=0)


def test_mma_needs_every_lane():
    code, _ = mma("sm_80", 16, 16, "f16", "f16", "f32")
    code = dataclasses.replace(code, threads=120)
    code.assert_fault("thread 96 .* whole warp, whose lane 24 has exited or does not", "tile.mma")


TILE = "memref<512xi32>"


def move_matrices(instruction, count, is_transposed):
    """Each thread names a row, at random, of a tile that is the first argument and the last."""
    tile = torch.randint(-(2**15), 2**15, (128, 8), dtype=torch.int16)
    rows = torch.randperm(128, dtype=torch.int32)
    matrices = rows.view(4, 4, 8)[WARP[..., None], torch.arange(count)[:, None], torch.arange(8)]
    pair = (2 * QUARTER + torch.arange(2))[:, None].expand(128, count, 2)
    group = GROUP[:, None].expand(128, count, 2)
    row, column = (pair, group) if is_transposed else (group, pair)
    name = f"{instruction}.sync.aligned.m8n8.x{count}{'.trans' * is_transposed}"
    arrays = {"tile": as_registers(tile).flatten(), "rows": rows}
    start = f"""%s = tile.alloc shared "s" at 0 : {TILE}
        {copy_words("%tile", TILE, "%s", TILE, 512)}
        tile.barrier
        %row = memref.load %rows[%t] : memref<128xi32>
        %bytes = arith.muli %row, %w16 : i32
        %offset = arith.index_cast %bytes : i32 to index
        {point_at("%p", "%s", TILE, "%offset")}\n"""
    return name, arrays, start, tile, (matrices.gather(2, row), column)


def ldmatrix(count, is_transposed):
    name, arrays, body, tile, places = move_matrices("ldmatrix", count, is_transposed)
    expected = as_registers(tile[places].flatten(1))
    words = f"!llvm.struct<({', '.join(['i32'] * count)})>" if count > 1 else "i32"
    body += call(f"{name}.b16", f"%p : {SHARED}", into="%all", result=words) + "\n"
    parts = [f"%x{i}" for i in range(count)] if count > 1 else []
    body += "".join(f"{x} = llvm.extractvalue %all[{i}] : {words}\n" for i, x in enumerate(parts))
    body += store_row(parts or ["%all"], expected)
    return name, ThreadCode(arrays | {"out": 0 * expected}, body, "sm_75"), expected


def stmatrix(count, is_transposed):
    name, arrays, body, tile, places = move_matrices("stmatrix", count, is_transposed)
    expected = tile.clone()
    expected[places] = torch.randint(2**15, (128, count, 2), dtype=torch.int16)
    words = as_registers(expected[places].flatten(1))
    loads, names = load_row("words", words)
    body += f"""{loads}
        {call(f"{name}.b16", f"%p : {SHARED}", *names.split(", "))}
        tile.barrier // stored
        {copy_words("%s", TILE, "%out", TILE, 512)}"""
    expected = as_registers(expected).flatten()
    return name, ThreadCode(arrays | {"words": words, "out": 0 * expected}, body), expected


@on_both
@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize("count", [1, 2, 4])
@pytest.mark.parametrize("build", [ldmatrix, stmatrix])
def test_moving_matrices(machine, build, count, is_transposed):
    name, code, expected = build(count, is_transposed)
    assert torch.equal(code.run(machine, name), expected)


@pytest.mark.parametrize(
    ("build", "old", "new", "fault"),
    [
        (ldmatrix, "tile.barrier", "", r"race between .* 's' of 2048 bytes and thread \d+'s"),
        (ldmatrix, "%row, %w16", "%row, %w8", "misaligned 16-byte ldmatrix at .* 's' .* is 8 past"),
        (ldmatrix, "%row, %w16", "%row, %w32", "out-of-bounds 16-byte ldmatrix"),
        (ldmatrix, "to %n512", "to %n500", "uninitialized 16-byte ldmatrix at byte 20.. of .* 's'"),
        (stmatrix, "tile.barrier // stored", "", "race between .* stmatrix"),
        (stmatrix, "%row, %w16", "%row, %w0", "race between a 16-byte stmatrix .* thread 0's stm"),
    ],
)
def test_faults_in_moving_matrices(build, old, new, fault):
    build(4, False)[1].changed(old, new).assert_fault(fault)


IMAGE = "memref<8192xi32>"
FENCE = "tile.fence_stores"


@dataclasses.dataclass(frozen=True)
class Operand:
    """What a descriptor says, in bytes."""

    width: int
    is_across: bool = False
    start: int = 0
    leading: int = 4096
    stride: int = 1024

    @property
    def descriptor(self):
        mode = {0: 0, 128: 1, 64: 2, 32: 3}[self.width]
        return self.start // 16 | self.leading // 16 << 16 | self.stride // 16 << 32 | mode << 62

    def read(self, image, rows):
        size, width = image.itemsize, self.width or 16
        r, k = torch.arange(rows)[:, None], torch.arange(32 // size)
        if not self.is_across:
            at = r % 8 * width + r // 8 * self.stride + k * size % width
            at += k * size // width * self.leading
        else:
            steps = (self.leading, self.stride)[:: 1 if self.width else -1]
            at = r * size % width + r * size // width * steps[0] + k % 8 * width + k // 8 * steps[1]
        at += self.start
        return image.double()[(at ^ at >> 3 & width - 16) // size]

    def describe(self, name):
        return f"""{name}_fields = arith.constant {self.descriptor} : i64
            {name} = arith.addi {name}_fields, %chunk : i64"""


def wgmma(a, b, columns=16, element="f16", total="f32"):
    """Both operands are cut from one image of shared memory. With no `a`, that is in registers."""
    image = small(element, 32768 // DTYPES[element].itemsize)
    depth, c = 32 // image.itemsize, small(total, 4, 16, columns)
    left = a.read(image, 64) if a else small(element, 64, depth).double()
    expected = (left @ b.read(image, columns).T).view(c.shape) + c
    expected = expected.to(c.dtype)[place_sums(16, columns)]
    held = left.to(image.dtype).view(4, 16, depth)[place_operand(16, depth, image.itemsize)]
    arrays = {
        "image": as_registers(blur(image, element)),
        "held": as_registers(blur(held, element)),
        "c": c[place_sums(16, columns)],
        "out": torch.zeros_like(expected),
    }
    make_a, lhs = (a.describe("%lhs"), "%lhs") if a else load_row("held", arrays["held"])
    count, across = columns // 2, ["across" * bool(x and x.is_across) for x in (a, b)]
    sums = f"memref<{count}x{total}>"
    fill = (f"memref.store %c{i}, %sums[%n{i}] : {sums}" for i in range(count))
    read = (f"%d{i} = memref.load %sums[%n{i}] : {sums}" for i in range(count))
    body = f"""%s = tile.alloc shared "s" at 0 : {IMAGE}
        %sums = tile.alloc local : {sums}
        {copy_words("%image", IMAGE, "%s", IMAGE, 8192)}
        {FENCE}
        tile.barrier
        {point_at("%p", "%s", IMAGE)}
        %four = arith.constant 4 : i64
        %field = arith.constant 16383 : i64
        %chunks = arith.shrui %p_bits, %four : i64
        %chunk = arith.andi %chunks, %field : i64
        {make_a}
        {b.describe("%rhs")}
        {load_row("c", arrays["c"])[0]}
        {" ".join(fill)}
        tile.start_gemm {element} [{lhs}] {across[0]}, {element} [%rhs] {across[1]} into %sums
            : {sums} from {"i64" if a else "i32, i32, i32, i32"}
        tile.wait_gemms 0 for %sums : {sums}
        {" ".join(read)}
        {store_row([f"%d{i}" for i in range(count)], expected)}"""
    return ThreadCode(arrays, body), expected


def check_wgmma(machine, *arguments, **options):
    code, expected = wgmma(*arguments, **options)
    out = code.run(machine, "wgmma.mma_async", "wgmma.fence", "wgmma.wait_group", "fence.proxy")
    torch.testing.assert_close(out, expected, rtol=0, atol=0)


@on_both
@pytest.mark.parametrize("is_across", [False, True])
@pytest.mark.parametrize("width", [0, 32, 64, 128])
def test_wgmma_descriptors(machine, width, is_across):
    # Along the depth, `a` starts at a later step inside its swizzled rows.
    step = 0 if is_across else max(width - 32, 0)
    a = Operand(width, is_across, start=2048 + step, leading=2048)
    check_wgmma(machine, a, Operand(width, is_across, start=1024), columns=128)


@on_both
@pytest.mark.parametrize("a", [Operand(64), None], ids=["shared", "registers"])
@pytest.mark.parametrize(
    "types", ["f16 f32", "f16 f16", "bf16 f32", "f32 f32", "i8 i32", "f8E4M3FN f32", "f8E5M2 f32"]
)
def test_wgmma_types(machine, a, types):
    check_wgmma(machine, a, Operand(128, start=8192), 24, *types.split())


@on_both
@pytest.mark.parametrize("columns", [8, 256])
def test_wgmma_widths(machine, columns):
    check_wgmma(machine, None, Operand(128, is_across=columns == 8), columns)


WAIT = "tile.wait_gemms 0"
CLOBBER = f"memref.store %w0, %s[%t] : {IMAGE}\n"
PER_THREAD = """%part = arith.divui %t, %n{} : index
    %shift = arith.index_cast %part : index to i64
    %base = arith.andi %chunks, %field : i64
    %chunk = arith.addi %shift, %base"""
SAME_CHUNK = "%chunk = arith.andi %chunks, %field"


@pytest.mark.parametrize(
    ("old", "new", "fault", "at"),
    [
        (FENCE, "", "wgmma at byte 12 of .* 's' .* store .*; no proxy fence stands", "start_gemm"),
        ("tile.barrier", "", r"race between .* wgmma .* store in [^;]*$", None),
        (WAIT, CLOBBER + WAIT, "store at .* and thread 96's wgmma .*; no wait", "store %w0"),
        (WAIT, f"{WAIT}\n{CLOBBER}{WAIT}", r"store at .* and thread (32|64|96)'s wgmma", None),
        (WAIT, "tile.wait_gemms 1", "an accumulator before any wait", "memref.store %d0"),
        ("to %n8192", "to %n512", "uninitialized 16-byte wgmma at byte 2048", "start_gemm"),
        (SAME_CHUNK, PER_THREAD.format(16), "lanes of its warp give a wgmma different", None),
        (SAME_CHUNK, PER_THREAD.format(64), "thread 64 .* this with other descriptors", None),
    ],
    ids=["fence", "barrier", "in flight", "other warps", "sums", "unwritten", "lanes", "warps"],
)
def test_faults_of_wgmma(old, new, fault, at):
    code, _ = wgmma(Operand(128), Operand(128))
    code.changed(old, new).assert_fault(fault, at)


def test_a_descriptor_that_leaves_the_buffer():
    code, _ = wgmma(Operand(128), Operand(128))
    fields = Operand(128).descriptor, Operand(128, start=31744).descriptor
    code = code.changed(*(f"%rhs_fields = arith.constant {each}" for each in fields))
    code.assert_fault("out-of-bounds 16-byte wgmma at byte 32768")


def test_wgmma_needs_the_whole_warpgroup():
    code, _ = wgmma(Operand(128), Operand(128))
    dataclasses.replace(code, threads=96).changed("step %n128", "step %n96").assert_fault(
        "thread 0 .* a whole warpgroup, of which the block has only a part"
    )
    early = "%is_early = arith.cmpi ult, %t, %n64 : index\nscf.if %is_early {\n"
    ThreadCode(code.arrays, early + call("wgmma.fence.sync.aligned") + "}").assert_fault(
        "thread 64 .* its warp never runs this instruction", "wgmma.fence"
    )


def trade_registers(fewer, more):
    body = f"""%is_first = arith.cmpi ult, %t, %n128 : index
        scf.if %is_first {{
          {call("setmaxnreg.dec.sync.aligned.u32", f"%w{fewer}")}
        }} else {{
          {call("setmaxnreg.inc.sync.aligned.u32", f"%w{more}")}
          memref.store %w1, %out[%t] : memref<384xi32>
        }}"""
    resident = "%blocks = tile.resident_blocks %n1, 1 each"
    out = torch.zeros(384, dtype=torch.int32)
    return ThreadCode({"out": out}, body, threads=384, blocks="%blocks", prologue=resident)


@on_both
def test_setmaxnreg(machine):
    out = trade_registers(40, 232).run(machine, "setmaxnreg.dec", "setmaxnreg.inc")
    assert torch.equal(out, (torch.arange(384) >= 128).int())


def test_faults_of_setmaxnreg():
    trade_registers(48, 232).assert_fault("deadlock(?s:.*)64 more registers, of which .* has 32")
    trade_registers(176, 232).assert_fault("a setmaxnreg.dec from 168 registers to 176")
    trade_registers(40, 160).assert_fault("a setmaxnreg.inc from 168 registers to 160")
    unbounded = dataclasses.replace(trade_registers(40, 232), blocks="%n1", prologue="")
    unbounded.assert_fault("whose bounds do not fix its registers")
