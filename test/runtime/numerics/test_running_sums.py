"""Sums that a loop adds up, whose lanes meet only after it where that gives the same."""

import pytest
import torch

import tilec.triton as triton
import tilec.triton.language as tl

DEFERRED = "meet only once"


@triton.jit
def scaled(total, part):
    return total * -2.0 + part


@triton.jit
def offset(total, part):
    return total + part + 1.0


@triton.jit
def clamped(total, part):
    return tl.maximum(total + part, 0.0)


@triton.jit
def multiplied(total, part):
    return total * part


REFERENCES = {
    scaled: lambda total, part: total * -2 + part,
    offset: lambda total, part: total + part + 1,
    clamped: lambda total, part: (total + part).clamp(min=0),
    multiplied: lambda total, part: total * part,
}


@triton.jit(do_not_specialize=["trips"])
def running(x, totals, trips, UPDATE: tl.constexpr):
    rows = tl.arange(0, 16)
    total = tl.load(totals + rows)
    for trip in range(trips):
        tile = tl.load(x + (trip * 16 + rows[:, None]) * 32 + tl.arange(0, 32))
        total = UPDATE(total, tl.sum(tile, 1))
    tl.store(totals + rows, total)


@pytest.mark.parametrize("update", REFERENCES, ids=lambda update: update.__name__)
def test_a_total_that_starts_from_more_than_zero(target, update):
    x = torch.randint(-1, 2, (3, 16, 32), device=target.device).float()
    for trips in (0, 1, 3):
        totals = expected = torch.arange(1.0, 17, device=target.device)
        for part in x[:trips].sum(2):
            expected = REFERENCES[update](expected, part)
        totals = totals.clone()
        running[(1,)](x, totals, trips, update)
        assert torch.equal(totals, expected)


@pytest.mark.parametrize("update", REFERENCES, ids=lambda update: update.__name__)
def test_only_a_total_that_is_scaled_and_added_to_is_deferred(update):
    x, totals = torch.empty(3, 16, 32), torch.empty(16)
    explanation = running.explain(x, totals, 3, update, grid=(1,), arch="sm_90a")
    assert (DEFERRED in explanation) == (update is scaled)
