"""NumPy arrays for the tests, on any target."""

import numpy as np
import torch


def run(target, kernel, *arrays):
    """Launches on copies of NumPy arrays, and gives the outputs as such."""
    found = kernel(*(torch.tensor(array, device=target.device) for array in arrays))
    return [x.cpu().numpy() for x in found] if isinstance(found, list) else found.cpu().numpy()


def integers(*shape, dtype="int32", low=-99, high=100):
    return np.random.default_rng(0).integers(low, high, shape).astype(dtype)


def same(actual, expected):
    np.testing.assert_array_equal(actual, expected)
