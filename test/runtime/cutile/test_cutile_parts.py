"""Moving a tile's elements: transposes, joins, parts and subscripts."""

import pytest
import torch
from cutile_checks import check, launch, refused

import tilec.cutile as ct


def counting(*shape):
    return torch.arange(1, torch.Size(shape).numel() + 1).reshape(shape).int()


def test_a_tile_meets_its_own_rearrangements(target):
    def functions(x):
        shuffled = x.reshape((6, 4, 24)).permute((2, 0, 1)).reshape((24, 24))
        return x - ct.transpose(x), x + shuffled, ct.sum(shuffled.transpose(), 1)

    x = counting(24, 24)
    shuffled = x.reshape(6, 4, 24).permute(2, 0, 1).reshape(24, 24)
    check(target, functions, (x,), (x - x.T, x + shuffled, shuffled.sum(0).int()))


def test_cat_and_astile(target):
    def functions(x, y, n):
        spelled = ct.astile(((1, n, 3), (n + 1, 5.0, True)), dtype=ct.int16)
        return ct.cat((x, -x), 0), ct.cat((x, y, x), -1), ct.cat((y > 2,), 0), spelled

    x, y, n = counting(3, 40), counting(3, 1), torch.tensor(7).int()
    spelled = torch.tensor([[1, 7, 3], [8, 5, 1]]).short()
    expected = torch.cat((x, -x)), torch.cat((x, y, x), 1), y > 2, spelled
    check(target, functions, (x, y, n), expected)


@pytest.mark.parametrize("i", [-1, 0, 2, 3])
def test_extract_and_insert(target, i):
    def functions(x, i):
        part = ct.extract(x, (1, i), (3, 20))
        constant = x.extract((2, 1), (2, 6)), x.extract((5, 59), ()), x.insert((4, 7), -1)
        return part, ct.insert(x, (0, i), -part), *constant

    x = counting(6, 60)
    part, inserted, poked = torch.zeros(3, 20).int(), x.clone(), x.clone()
    if i in range(3):
        part = x[3:, 20 * i : 20 * i + 20]
        inserted[:3, 20 * i : 20 * i + 20] = -part
    poked[4, 7] = -1
    expected = part, inserted, x[4:, 6:12], x[5, 59], poked
    check(target, functions, (x, torch.tensor(i).int()), expected)


def subscripts(x, i, picks):
    return x[2], x[-1, 3], x[1:4, ::-3], x[:, i], x[i : i + 2, None, 5:], x[..., picks]


def assignments(x, i, picks):
    x[0] = 7
    x[1:3, ::2] += x[3:5, 1::2]
    x[:, i] = x[::-1, 0]
    x[4, picks] = picks
    for row in range(1, i + 2):
        if row != 2:
            x[row] -= x[row - 1]
    return (x,)


@pytest.mark.parametrize("function", [subscripts, assignments])
def test_subscripts_mean_what_they_do_in_numpy(target, function):
    inputs = counting(5, 72), torch.tensor(3).int(), torch.tensor([70, 0, -1, 9]).int()
    expected = function(*(each.numpy().copy() for each in inputs))
    check(target, function, inputs, [torch.tensor(each.copy()) for each in expected])


def test_assignment_changes_only_the_name_it_goes_through(target):
    def function(x):
        y = x
        y[1] = 0
        return x, y

    check(target, function, (counting(3),), (counting(3), torch.tensor([1, 0, 3]).int()))


def test_assignment_does_not_narrow():
    @ct.kernel
    def assign(x):
        tile = ct.load(x, 0, 4)
        tile[0] = 0.5  # here

    refused(ct.TileTypeError, "float32, which does not convert.*tile's int32", assign, counting(4))


def test_exchanges_across_a_loop_s_back_edge(target):
    @ct.kernel
    def mix(x, steps):
        tile = ct.load(x, (0, 0), (40, 40))
        for _ in range(steps):
            tile = tile.transpose() * 2 - tile[::-1]
        ct.store(x, (0, 0), tile)

    expected = counting(40, 40)
    x = expected.to(target.device, copy=True)
    launch(mix, x, 3)
    for _ in range(3):
        expected = expected.T * 2 - expected.flip(0)
    assert torch.equal(x.cpu(), expected)
