"""`with`, and the methods of dataclasses that syntax calls."""

from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from cutile_checks import launch, refused

import tilec.cutile as ct


@dataclass(frozen=True)
class Log:
    digits: ct.Array

    def __call__(self, digit):
        if digit > 0:
            self[()] = ct.gather(self.digits, ()) * 10 + digit

    def __setitem__(self, index, value):
        ct.scatter(self.digits, index, value)

    @contextmanager
    def between(self, first, last):
        self(first)
        yield first + 1
        self(last)


@contextmanager
def nested(log):
    with log.between(7, 9) as digit:
        yield digit


def test_a_context_is_left_on_every_path(target):
    @ct.kernel
    def run(digits, last):
        log = Log(digits)
        for i in range(5):
            with log.between(i, 5) as digit:
                if i == 0:
                    continue
                if i == last:
                    break
                log(digit)
        with nested(log) as digit:
            log(digit)
            if last > 0:
                return
        log(1)

    digits = torch.zeros((), dtype=torch.int64, device=target.device)
    launch(run, digits, 2)
    assert digits.item() == 5_125_25_789


def yields_twice():
    yield
    yield  # here


def yields_in_a_loop():
    for _ in range(2):
        yield  # here


def returns():
    if ct.bid(0):  # here
        return
    yield


@pytest.mark.parametrize("generator", [yields_twice, yields_in_a_loop, returns])
def test_a_context_yields_once(generator):
    @ct.kernel
    def run(x, manager: ct.Constant):
        with manager():
            pass

    match = "cannot `return`" if generator is returns else "one `yield`"
    refused(ct.TileError, match, run, np.ones(1), contextmanager(generator))


def test_other_contexts_are_refused():
    @ct.kernel
    def run(manager: ct.Constant):
        with manager:  # here
            pass

    refused(ct.TileTypeError, "not nullcontext", run, nullcontext())
