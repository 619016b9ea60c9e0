"""A check for a manifest's `call`, whose bound comes from the kernel's text and not from a run."""

from __future__ import annotations

import math

import torch


def assert_rounded(got: torch.Tensor, exact: torch.Tensor, dtype: torch.dtype, count: int) -> float:
    """Gives the relative RMS error of a result whose terms were rounded to `dtype` `count` times.

    A rounding errs evenly within half of `eps`, and independent errors add as squares. So this
    suits only random data, and functions that do not magnify a relative error.
    """
    assert got.shape == exact.shape, f"the shape is {got.shape}, not {exact.shape}"
    error = float((got.double() - exact.double()).norm() / exact.double().norm())
    bound = torch.finfo(dtype).eps / 2 * math.sqrt(count / 3)
    print(f"the error is {error:.2e}, and the bound {bound:.2e}")
    assert error <= bound, f"the relative error is {error:.2e}, but only {bound:.2e} is allowed"
    return error
