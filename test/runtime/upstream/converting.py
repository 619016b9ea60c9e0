"""Writes host functions in upstream dialects, and compiles them by way of tile-opt."""

import functools
import subprocess

import numpy as np
import torch
from installed import find_tool

import tilec

SMALL_PRODUCTS = "=product-tile=64,32,32"
CONSTANTS = """
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
"""


def host(body, **arguments):
    """`$a` in the body stands for the type of `%a`."""
    for name in sorted(arguments, key=len, reverse=True):
        body = body.replace(f"${name}", arguments[name])
    listed = ", ".join(f'%{n}: {kind} {{tile.name = "{n}"}}' for n, kind in arguments.items())
    return f"func.func @main({listed}) {{{CONSTANTS}{body}\n  return\n}}"


def maps(dims, *results):
    """The attributes of a generic. Dimensions in capitals are reduced."""
    listed = ", ".join(f"affine_map<({', '.join(dims)}) -> ({each})>" for each in results)
    kinds = ", ".join('"reduction"' if dim.isupper() else '"parallel"' for dim in dims)
    return f"{{indexing_maps = [{listed}], iterator_types = [{kinds}]}}"


def strided(element, rank=2):
    return f"memref<{'?x' * rank}{element}, strided<[{', '.join('?' * rank)}], offset: ?>>"


def _run(tool, source, *flags):
    done = subprocess.run([tool, *flags], input=source, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def mlir_opt(source, *flags):
    return _run(find_tool("mlir-opt-22"), source, *flags)


@functools.cache
def convert(source, flag="--convert-linalg-to-tile" + SMALL_PRODUCTS, launches=1):
    converted = _run(find_tool("tile-opt"), source, flag)
    assert converted.count("tile.launch") == launches
    return tilec.compile(converted)


def run(target, kernel, *arguments):
    """Launches on the target's device. NumPy's views keep their strides and their overlaps."""
    copies = {}

    def move(view):
        if not isinstance(view, np.ndarray):
            return view
        owner = view if view.base is None else view.base
        moved = torch.from_numpy(owner).to(target.device, copy=True)
        _, moved = copies.setdefault(id(owner), (owner, moved))
        start = (view.ctypes.data - owner.ctypes.data) // view.itemsize if view.size else 0
        return moved.as_strided(view.shape, [step // view.itemsize for step in view.strides], start)

    kernel(*map(move, arguments))
    for owner, moved in copies.values():
        owner[...] = moved.cpu().numpy()


def numbers(*shape, dtype=np.float32, seed=0):
    """Small integers, so that sums are exact in any order."""
    return np.random.default_rng([seed, *shape]).integers(-4, 5, shape).astype(dtype)


def spread(array):
    """A copy with gaps between its elements, and what holds them, which is NaN elsewhere."""
    whole = np.full([2 * size + 1 for size in array.shape], np.nan, array.dtype)
    view = whole[(slice(1, None, 2),) * array.ndim]
    view[...] = array
    return view, whole
