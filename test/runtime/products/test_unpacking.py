"""Products whose weights are unpacked in the kernel, against the same weights unpacked before."""

import dataclasses
import functools
import re

import pytest
import torch
import unpacking_kernels as kernels
from product_checks import assert_exact, integers, poisoned, product
from unpacking_kernels import GROUP, pack

import tilec.cutile as ct


@dataclasses.dataclass
class Layer:
    x: torch.Tensor
    codes: torch.Tensor
    scales: torch.Tensor
    zeros: torch.Tensor
    out: torch.Tensor

    @classmethod
    def draw(cls, target, m, n, k, bits=4, dtype=torch.float16):
        """The scales are powers of two, so that only the last conversion rounds."""
        draw, groups = functools.partial(torch.randint, device=target.device), -(-k // GROUP)
        return cls(
            integers(target, m, k, dtype=dtype, bound=1),
            draw(2**bits, (n, k)),
            (0.5 ** draw(3, (n, groups))).to(dtype),
            draw(2**bits, (n, groups), dtype=torch.uint8),
            poisoned(target, m, n, dtype=dtype),
        )

    def check(self):
        scales, zeros = (
            each.repeat_interleave(GROUP, 1)[:, : self.x.shape[1]].double()
            for each in (self.scales, self.zeros)
        )
        assert_exact(self.out, product(self.x, ((self.codes - zeros) * scales).T))

    def get_grid(self):
        return -(-len(self.x) // 16), -(-len(self.codes) // 64)


# Each gives a function that launches its kernel, and one that explains it.


def in_triton(kernel, layer, *arguments):
    tiles, grid = {"M": 16, "N": 64, "K": GROUP}, layer.get_grid()
    return (
        functools.partial(kernel[grid], *arguments, **tiles),
        functools.partial(kernel.explain, *arguments, **tiles, grid=grid),
    )


def words_down_columns(layer):
    words = pack(layer.codes, 4, torch.int32).T.contiguous()
    zeros = pack(layer.zeros.T, 4, torch.int32)
    arrays = layer.x, words, layer.scales.T.contiguous(), zeros, layer.out
    sizes = *layer.out.shape, layer.x.shape[1], zeros.stride(0)
    return in_triton(kernels.words_down_columns, layer, *arrays, *sizes)


def interleaved_bytes(layer):
    arrays = layer.x, pack(layer.codes, 4, torch.uint8), layer.scales, layer.zeros, layer.out
    return in_triton(kernels.interleaved_bytes, layer, *arrays, *layer.out.shape, layer.x.shape[1])


def broadcast_shifts(layer, bits=4):
    kernel, grid = kernels.broadcast_shifts, layer.get_grid()
    packed = pack(layer.codes, bits, torch.uint8)
    arguments = layer.x, packed, layer.scales, layer.zeros, layer.out, bits, 16, 64
    return (
        functools.partial(ct.launch, None, grid, kernel, arguments),
        functools.partial(kernel.explain, *arguments, grid=grid),
    )


def copied_to_registers(layer, step=GROUP):
    kernel = kernels.copied_to_registers
    arguments = layer.x, pack(layer.codes, 4, torch.uint8), layer.scales, layer.zeros, layer.out
    return (
        functools.partial(kernel, *arguments, step),
        functools.partial(kernel.explain, *arguments, step),
    )


WAYS = [words_down_columns, interleaved_bytes, broadcast_shifts, copied_to_registers]


def check(target, way, *shape, dtype=torch.float16, bits=4, **options):
    layer = Layer.draw(target, *shape, bits, dtype)
    launch, _ = way(layer, **options, **({} if bits == 4 else {"bits": bits}))
    launch()
    layer.check()


@pytest.mark.parametrize("shape", [(16, 128, 5 * GROUP), (19, 67, 2 * GROUP + 35)])
@pytest.mark.parametrize("way", WAYS)
def test_each_way_of_packing(each_generation, way, shape):
    check(each_generation, way, *shape)


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_each_width_of_codes(target, dtype, bits):
    check(target, broadcast_shifts, 3, 64, 2 * GROUP, dtype=dtype, bits=bits)


@pytest.mark.parametrize("step", [32, 2 * GROUP, 4 * GROUP])
def test_trips_that_are_not_one_group(target, step):
    check(target, copied_to_registers, 1, 64, 9 * 2 * GROUP, step=step)


def test_more_trips_than_a_batch_of_scales(target):
    check(target, words_down_columns, 1, 64, 67 * GROUP)


def test_scales_that_the_loop_writes(target):
    x = integers(target, 16, 8 * 32, bound=1)
    codes = integers(target, 64, 8 * 32, dtype=torch.int8, bound=127)
    scales = torch.ones(64, 9, dtype=torch.float16, device=target.device)
    out = poisoned(target, 16, 64)
    kernels.doubling_scales(x, codes, scales, out)
    weights = codes * 2 ** torch.arange(8, device=target.device).repeat_interleave(32)
    assert_exact(out, product(x, weights.T))


@pytest.mark.parametrize("way", WAYS)
def test_each_way_takes_the_fast_path(way):
    layer = Layer.draw(torch.empty(0), 16, 256, 8 * GROUP)
    explanation = str(way(layer)[1](arch="sm_90a"))
    for choice in (
        "by warpgroups",
        "is unpacked in the registers",
        "4 stages of 8192 bytes, which the copy engine fills",
        "a copy of scales is loaded for",
    ):
        assert choice in explanation


def test_only_trips_that_load_scales_meet_at_a_barrier():
    layer = Layer.draw(torch.empty(0), 16, 256, 8 * GROUP)
    arrays = layer.x, pack(layer.codes, 4, torch.uint8), layer.scales, layer.zeros, layer.out
    ir = kernels.copied_to_registers.ir("tile-place-barriers", *arrays, GROUP, arch="sm_90a")
    before_product = ir.partition("tile.gemm")[0]
    assert re.match(r"\s*}", before_product.rpartition("tile.barrier")[2])


def test_deep_trips_are_cut_in_halves():
    layer = Layer.draw(torch.empty(0), 16, 256, 8 * GROUP)
    explain = copied_to_registers(layer, step=4 * GROUP)[1]
    assert "each half of this product runs while" in str(explain(arch="sm_90a"))


def test_no_later_kernel_starts_early():
    layer = Layer.draw(torch.empty(0), 16, 256, 8 * GROUP)
    arrays = layer.x, pack(layer.codes, 4, torch.uint8), layer.scales, layer.zeros, layer.out
    code = kernels.copied_to_registers.ptx(*arrays, GROUP, arch="sm_90a")
    assert "griddepcontrol.wait" in code and "launch_dependents" not in code
