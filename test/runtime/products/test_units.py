"""Every unit is exact on small integers, for each type, orientation, shape and thread count."""

import pytest
import torch
from products import Product

TYPES = [
    Product(64, 32, 32, "bf16", arrays="a"),
    Product(64, 32, 32, sum="f16"),
    Product(64, 32, 16, "f32"),
    Product(64, 32, 16, "f32", tf32=True),
    Product(64, 32, 16, "f32", tf32=True, arrays="ab"),
    Product(32, 16, 8, "f64"),
    Product(32, 16, 8, "f64", arrays="ab", buffers="ab"),
    Product(64, 32, 64, "i8", arrays="b", buffers="b"),
    Product(64, 32, 32, "i8", arrays="a", out="i8"),
    Product(64, 32, 32, "f8E4M3FN", other="f8E5M2", arrays="b"),
]
ORIENTATIONS = [
    Product(128, 128, 32, out="f16"),
    Product(64, 128, 128, arrays="ab", buffers="ab"),
    Product(64, 48, 16, arrays="b", space="fragment"),
    Product(128, 16, 32, buffers="ab", space="fragment"),
]
SHAPES = [
    Product(128, 256, 16, out="f16", size=(100, 250, 24)),
    Product(72, 20, 13, out="f16", space="fragment"),
    Product(16, 8, 8),
    Product(1, 37, 5),
    Product(23, 1, 1, "f32"),
    Product(33, 30, 6, "f32", arrays="a"),
]
THREADS = [
    Product(64, 64, 16, threads=256, out="f16"),
    Product(64, 16, 16, threads=384, out="f16"),
    Product(96, 32, 16, threads=96, out="f16"),
    Product(16, 24, 16, threads=50),
    Product(4, 6, 3, threads=1),
]


@pytest.mark.parametrize("product", TYPES + ORIENTATIONS + SHAPES + THREADS, ids=str)
def test_a_product_is_exact(chip, product):
    arrays, expected = product.make_arguments(chip.device)
    product.compile(chip.target)(*arrays)
    assert torch.equal(arrays[-1].cpu(), expected)
