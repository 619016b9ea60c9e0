"""A reduction is a tree, so its error does not grow with its extent as a serial sum's does."""

import pytest
import torch

import tilec


@pytest.mark.parametrize("order", ["commutative", ""])
def test_a_long_sum_of_halves_does_not_stall(target, order):
    """A serial sum of ones in f16 stops at 2048."""
    kernel = tilec.compile(f"""
tile.kernel @total(%x: memref<3x4099xf16>, %out: memref<f16>) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f16
  tile.grid (%block) in (%c1) {{
    %tile = tile.read %x[%c0, %c0] else %zero : memref<3x4099xf16> -> tensor<3x4099xf16>
    %sum = tile.reduce %tile over [0, 1] {order} : tensor<3x4099xf16> -> f16 {{
    ^bb0(%a: f16, %b: f16):
      %both = arith.addf %a, %b : f16
      tile.yield %both : f16
    }}
    memref.store %sum, %out[] : memref<f16>
  }}
}}""")
    x = torch.ones(3, 4099, dtype=torch.float16, device=target.device)
    out = torch.zeros(()).to(x)
    kernel(x, out)
    assert out.item() == pytest.approx(x.numel(), rel=2**-9)
