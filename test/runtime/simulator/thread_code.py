"""Kernels that are each thread's own code, so that a test chooses every instruction."""

import dataclasses
import re

import pytest
import torch

import tilec
from tilec.errors import LaunchError

DTYPES = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
    "i8": torch.int8,
    "i16": torch.int16,
    "i32": torch.int32,
    "f8E4M3FN": torch.float8_e4m3fn,
    "f8E5M2": torch.float8_e5m2,
}
SHARED, GLOBAL = "!llvm.ptr<3>", "!llvm.ptr<1>"

#: A test that holds for both shows that the simulator's model is the hardware's.
on_both = pytest.mark.parametrize("machine", ["sim", pytest.param("cuda", marks=pytest.mark.gpu)])


def memref(array):
    element = next(name for name, dtype in DTYPES.items() if dtype == array.dtype)
    return f"memref<{'x'.join(map(str, array.shape))}x{element}>"


def call(name, *operands, into=None, result="()"):
    """Each operand is a name and a type, as in `%w0 : i32`, or the name alone for an i32."""
    pairs = [(*operand.split(" : "), "i32")[:2] for operand in operands]
    names, types = (", ".join(pair[part] for pair in pairs) for part in (0, 1))
    start = f"{into} = " if into else ""
    return f'{start}llvm.call_intrinsic "llvm.nvvm.{name}"({names}) : ({types}) -> {result}'


def point_at(name, buffer, type_, offset="%n0"):
    """Makes `name` a pointer to a byte of a shared buffer, and `{name}_bits` its i64."""
    return f"""{name}_start = memref.extract_aligned_pointer_as_index {buffer} : {type_} -> index
        {name}_byte = arith.addi {name}_start, {offset} : index
        {name}_bits = arith.index_cast {name}_byte : index to i64
        {name} = llvm.inttoptr {name}_bits : i64 to {SHARED}"""


def only(thread, *lines):
    code = "\n".join(lines)
    return f"""%is_{thread} = arith.cmpi eq, %t, %n{thread} : index
        scf.if %is_{thread} {{
          {code}
        }}\n"""


def copy_words(source, source_type, target, target_type, count, first="%t"):
    """All threads copy the elements of one vector to another."""
    return f"""scf.for %i = {first} to %n{count} step %n128 {{
        %x = memref.load {source}[%i] : {source_type}
        memref.store %x, {target}[%i] : {target_type}
      }}"""


@dataclasses.dataclass(frozen=True)
class ThreadCode:
    """`%n12` stands for the index 12 and `%w12` for the i32. `%t` is the thread, `%b` the block."""

    arrays: dict[str, torch.Tensor]
    body: str
    arch: str = "sm_90a"
    threads: int = 128
    blocks: str = "%n1"
    prologue: str = ""

    @property
    def text(self):
        threads = self.threads + 32 * ("tile.producer" in self.body)
        code = f"""{self.prologue}
          tile.grid (%b) in ({self.blocks}) threads(%n{threads}) {{
            tile.group (%g) in 1 of {self.threads} threads distributed {{
              %t = tile.thread_id
              {self.body}
            }}
          }}"""
        constants = "".join(
            f"%{kind}{number} = arith.constant {number} : {'index' if kind == 'n' else 'i32'} "
            for kind, number in sorted(set(re.findall(r"%([nw])(-?\d+)\b", code)))
        )
        arguments = ", ".join(
            f'%{name}: {memref(array)} {{tile.name = "{name}"}}'
            for name, array in self.arrays.items()
        )
        return f"tile.kernel @threads({arguments}) {{ {constants}\n{code}\n}}"

    def run(self, machine, *instructions):
        """Returns the last array, once the PTX is known to have the instructions."""
        if machine == "cuda":
            own, needed = torch.cuda.get_device_capability(), int(self.arch[3:].rstrip("a"))
            if own < divmod(needed, 10) or (self.arch == "sm_90a" and own != (9, 0)):
                pytest.skip(f"needs a GPU that runs {self.arch}")
        device = "cuda" if machine == "cuda" else "cpu"
        arrays = [array.to(device, copy=True) for array in self.arrays.values()]
        kernel = tilec.compile(self.text, target=f"{machine}:{self.arch}", schedule="exact")
        for instruction in instructions:
            assert instruction in kernel.ptx(*arrays, arch=self.arch)
        kernel(*arrays)
        return arrays[-1].cpu()

    def changed(self, old, new=""):
        assert old in self.body + self.prologue
        body, prologue = (part.replace(old, new) for part in (self.body, self.prologue))
        return dataclasses.replace(self, body=body, prologue=prologue)

    def assert_fault(self, pattern, at=None):
        """`at` is text of the line that the report must start with."""
        with pytest.raises(LaunchError, match=pattern) as caught:
            self.run("sim")
        if at:
            assert at in self.text.splitlines()[caught.value.location.line - 1]
