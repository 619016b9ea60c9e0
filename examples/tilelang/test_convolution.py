"""The inputs are small integers, whose sums are exact in any order."""

import pytest
import torch
from convolution import conv2d


def check(target, shape, outputs, side, *options, tune=False):
    x, weight = (
        torch.randint(-3, 4, each).half() for each in (shape, (outputs, shape[1], side, side))
    )
    got = conv2d(x.to(target.device), weight.to(target.device), *options, tune=tune)
    assert torch.equal(got.cpu(), torch.conv2d(x.double(), weight.double(), None, *options).half())


@pytest.mark.parametrize("channels", [3, 20, 48, 64])
def test_any_number_of_channels(each_generation, channels):
    check(each_generation, (2, channels, 9, 11), 72, 3, 1, 1, 1)


@pytest.mark.parametrize("options", [(1, 2, 0, 1), (3, 2, 3, 2), (7, 3, 2, 1)], ids=str)
@pytest.mark.parametrize("channels", [8, 32])
def test_stride_padding_and_dilation(target, channels, options):
    check(target, (3, channels, 13, 10), 131, *options)


@pytest.mark.parametrize("channels", [8, 64])
def test_an_empty_batch(target, channels):
    check(target, (0, channels, 5, 5), 8, 3)


def test_tuned(target):
    check(target, (1, 16, 6, 6), 24, 3, tune=True)


def test_filters_that_do_not_fit():
    for shape in [(1, 4, 3, 2), (1, 5, 3, 3), (1, 4, 7, 7)]:
        with pytest.raises(ValueError, match="do not fit"):
            conv2d(torch.ones(1, 4, 5, 5), torch.ones(shape))
