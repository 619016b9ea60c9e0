"""The arguments and results of `ct.tune.exhaustive_search`."""

import weakref

import pytest
import torch

import tilec.cutile as ct
from tilec.cutile.tune import exhaustive_search


@ct.kernel
def double(x, block: ct.Constant[int]):
    ct.store(x, (ct.bid(0),), ct.load(x, (ct.bid(0),), (block,)) * 2)


def search(space, x, kernel=double, **options):
    def grid(block):
        return (ct.cdiv(x.shape[0], abs(block)),)

    return exhaustive_search(space, None, grid, kernel, lambda block: (x, block), **options)


def test_the_result(target, capsys):
    x = torch.ones(300, device=target.device)
    result = search([16, -1, 64], x, lambda _: double, quiet=True)
    assert capsys.readouterr() == ("", "") and x.tolist() == [1] * 300
    assert [each.config for each in result.successes] == [16, 64]
    assert result.best is min(result.successes, key=lambda each: each.mean_us)
    assert result.best.mean_us > 0 <= result.best.error_margin_us and result.best.num_samples
    ((config, kind, message),) = result.failures
    assert config == -1 and issubclass(kind, ct.TileError) and __file__ in message
    head, best, _, failed = str(result).splitlines()
    assert head == "2 succeeded, 1 failed"
    assert best.startswith(f"* {result.best.config}: ") and failed.startswith("! -1: ")


def test_configs_that_differ_only_in_hints_are_timed_once():
    x, hints = torch.ones(8), [{"occupancy": n} for n in (1, 2, 99)]
    result = exhaustive_search(hints, None, lambda _: (1,), double, lambda _: (x, 8), dict)
    first, second = result.successes
    assert (first.mean_us, first.num_samples) == (second.mean_us, second.num_samples)
    assert "`occupancy` must be one of" in result.failures[0][2]


def test_arguments_made_for_a_config_do_not_pile_up(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0})
    alive, most = weakref.WeakValueDictionary(), []

    def arguments(block):
        x = alive[len(most)] = torch.ones(8)
        most.append(len(alive))
        return x, block

    exhaustive_search(range(8, 16), None, lambda _: (1,), double, arguments)
    assert max(most) <= 4


def test_errors():
    with pytest.raises(ValueError, match="no config to try"):
        search([], torch.ones(8))
    with pytest.raises(TypeError, match=r"tunes a `ct\.kernel`, not 3"):
        search([8], torch.ones(8), kernel=3)
