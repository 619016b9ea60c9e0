"""The same host functions in each language: `scale` makes its output, and `add_to` writes one."""

import torch

import tilec.cutile as ct
import tilec.tilelang as tilelang
import tilec.tilelang.language as T
import tilec.triton as triton
import tilec.triton.language as tl


@tilelang.jit
def tilelang_scale_kernel(x, factor: T.float32):
    rows, columns = T.dynamic("rows"), T.const("columns")
    x: T.Tensor((rows, columns), T.float32)
    out = T.empty((rows, columns), T.float32)
    with T.Kernel(rows) as i:
        for j in T.Parallel(columns):
            out[i, j] = x[i, j] * factor
    return out


@tilelang.jit
def tilelang_add_kernel(x, total):
    n = T.dynamic("n")
    x: T.Tensor((n,), T.float32)
    total: T.Tensor((n,), T.float32)
    with T.Kernel(T.ceildiv(n, 32)) as block:
        for i in T.Parallel(32):
            total[block * 32 + i] += x[block * 32 + i]


def tilelang_scale(x: torch.Tensor, factor: float) -> torch.Tensor:
    return tilelang_scale_kernel(x.contiguous(), factor)


def tilelang_add_to(x: torch.Tensor, total: torch.Tensor) -> None:
    tilelang_add_kernel(x.view(-1), total.view(-1))


@triton.jit
def triton_kernel(x, out, factor, n, BLOCK: tl.constexpr, ADDS: tl.constexpr = False):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + at, at < n) * factor
    if ADDS:
        value += tl.load(out + at, at < n)
    tl.store(out + at, value, at < n)


def triton_scale(x: torch.Tensor, factor: float) -> torch.Tensor:
    out, n = x.new_empty(x.shape), x.numel()
    triton_kernel[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](x.contiguous(), out, factor, n, 32)
    return out


def triton_add_to(x: torch.Tensor, total: torch.Tensor) -> None:
    triton_kernel[(triton.cdiv(x.numel(), 32),)](x, total, 1.0, x.numel(), 32, ADDS=True)


@ct.kernel
def cutile_kernel(x, out, factor, adds: ct.Constant[bool]):
    value = ct.load(x, (ct.bid(0),), (32,)) * factor
    if adds:
        value += ct.load(out, (ct.bid(0),), (32,))
    ct.store(out, (ct.bid(0),), value)


def cutile_scale(x: torch.Tensor, factor: float) -> torch.Tensor:
    out = x.new_empty(x.shape)
    arguments = (x.reshape(-1), out.view(-1), factor, False)
    ct.launch(None, (ct.cdiv(x.numel(), 32),), cutile_kernel, arguments)
    return out


def cutile_add_to(x: torch.Tensor, total: torch.Tensor) -> None:
    stream = torch.cuda.current_stream() if x.is_cuda else None
    arguments = (x.view(-1), total.view(-1), 1.0, True)
    ct.launch(stream, (ct.cdiv(x.numel(), 32),), cutile_kernel, arguments)
