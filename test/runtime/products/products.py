"""Kernels in MLIR around `tile.gemm`, and data on which every unit must be exact."""

import dataclasses
import re
from dataclasses import dataclass

import torch

import tilec

DTYPES = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
    "i8": torch.int8,
    "i32": torch.int32,
    "f8E4M3FN": torch.float8_e4m3fn,
    "f8E5M2": torch.float8_e5m2,
}
SUMS = {"f64": "f64", "i8": "i32"}


def memref(shape, element):
    return f"memref<{'x'.join(map(str, shape))}x{element}>"


def small_integers(shape, element, device="cpu"):
    return torch.randint(-3, 4, shape).to(DTYPES[element]).to(device)


def multiply(a, b):
    return a.cpu().double() @ b.cpu().double()


def loop(shape, body):
    """A parallel loop of `%i` and `%j`."""
    return f"tile.parallel (%i, %j) in (%n{shape[0]}, %n{shape[1]}) {{\n{body}\n}}"


def copy(source, target, shape, element):
    """Between two whole arrays or buffers."""
    whole = memref(shape, element)
    return loop(
        shape,
        f"%v = memref.load {source}[%i, %j] : {whole}\nmemref.store %v, {target}[%i, %j] : {whole}",
    )


def kernel_text(arguments, body, threads=128, grid=(1, 1)):
    """`%n12` stands for the index 12, and the block is `%bx`, `%by`."""
    text = f"tile.grid (%bx, %by) in (%n{grid[0]}, %n{grid[1]}) threads(%n{threads}) {{\n{body}\n}}"
    numbers = sorted(set(re.findall(r"%n(\d+)\b", text)), key=int)
    constants = "".join(f"%n{number} = arith.constant {number} : index\n" for number in numbers)
    signature = ", ".join(f"{name}: {type_}" for name, type_ in arguments.items())
    return f"tile.kernel @product({signature}) {{\n{constants}{text}\n}}"


@dataclass(frozen=True)
class Product:
    """out = a @ b, in tiles of m x n x k."""

    m: int
    n: int
    k: int
    element: str = "f16"
    other: str | None = None
    sum: str | None = None
    #: A narrower type for the result.
    out: str | None = None
    #: Which operands' arrays, and which of their buffers, are transposed.
    arrays: str = ""
    buffers: str = ""
    tf32: bool = False
    space: str = "shared"
    #: Holds the schedule to so many threads.
    threads: int | None = None
    #: That of the whole product, if not one tile and two steps of depth.
    size: tuple[int, int, int] | None = None

    def __str__(self):
        fields = dataclasses.fields(self)[3:]
        changed = [f"{f.name}={x}" for f in fields if (x := getattr(self, f.name)) != f.default]
        return "-".join([f"{self.m}x{self.n}x{self.k}", *changed])

    @property
    def types(self):
        total = self.sum or SUMS.get(self.element, "f32")
        return self.element, self.other or self.element, total, self.out or total

    @property
    def extents(self):
        return self.size or (self.m, self.n, 2 * self.k)

    def operand(self, name, element, tile, whole, origin):
        """The types of the array and the buffer, and the loop that fills one from the other."""
        in_array, in_buffer = (
            -1 if name in turned else 1 for turned in (self.arrays, self.buffers)
        )
        array, buffer = memref(whole[::in_array], element), memref(tile[::in_buffer], element)
        fill = f"""%r = arith.addi {origin[0]}, %i : index
            %s = arith.addi {origin[1]}, %j : index
            %x = memref.load %{name}[{", ".join(("%r", "%s")[::in_array])}] : {array}
            memref.store %x, %t{name}[{", ".join(("%i", "%j")[::in_buffer])}] : {buffer}"""
        return array, buffer, loop(tile, fill)

    def text(self):
        (rows, columns, depth), (left, right, total, out) = self.extents, self.types
        a, ta, fill_a = self.operand("a", left, (self.m, self.k), (rows, depth), ("%row", "%k"))
        b, tb, fill_b = self.operand("b", right, (self.k, self.n), (depth, columns), ("%k", "%col"))
        c, tc, tile = (
            memref((rows, columns), out),
            memref((self.m, self.n), total),
            (self.m, self.n),
        )
        turn_a, turn_b = ("transposed" if name in self.buffers else "" for name in "ab")
        narrow = "arith.trunci" if total == "i32" else "arith.truncf"
        convert = f"%y = {narrow} %x : {total} to {out}" if out != total else ""
        store = f"""%x = memref.load %tc[%i, %j] : {tc}
            {convert}
            %r = arith.addi %row, %i : index
            %s = arith.addi %col, %j : index
            memref.store {"%y" if convert else "%x"}, %c[%r, %s] : {c}"""
        body = f"""%zero = arith.constant {"0" if total == "i32" else "0.0"} : {total}
            %row = arith.muli %by, %n{self.m} : index
            %col = arith.muli %bx, %n{self.n} : index
            %ta = tile.alloc {self.space} : {ta}
            %tb = tile.alloc {self.space} : {tb}
            %tc = tile.alloc fragment : {tc}
            {loop(tile, f"memref.store %zero, %tc[%i, %j] : {tc}")}
            scf.for %step = %n0 to %n{-(-depth // self.k)} step %n1 {{
              %k = arith.muli %step, %n{self.k} : index
              {fill_a}
              {fill_b}
              tile.gemm %ta[%n0, %n0] {turn_a}, %tb[%n0, %n0] {turn_b} depth({self.k}) into %tc
                  {"tf32" if self.tf32 else ""} : {ta}, {tb}, {tc}
            }}
            {loop(tile, store)}"""
        grid = (-(-columns // self.n), -(-rows // self.m))
        return kernel_text({"%a": a, "%b": b, "%c": c}, body, self.threads or 128, grid)

    def compile(self, target=None):
        schedule = "exact" if self.threads else "auto"
        return tilec.compile(self.text(), target=target, schedule=schedule)

    def make_arguments(self, device="cpu"):
        """The kernel's three arrays, and what the last must hold afterwards."""
        (rows, columns, depth), (left, right, _, out) = self.extents, self.types
        a, b = small_integers((rows, depth), left), small_integers((depth, columns), right)
        expected = multiply(a, b).long().to(DTYPES[out])
        a, b = (x.T if name in self.arrays else x for name, x in (("a", a), ("b", b)))
        arrays = a.contiguous(), b.contiguous(), torch.full_like(expected, 77)
        return [array.to(device) for array in arrays], expected
