"""A small language model, which gets its norm, attention and loss from tilec or from PyTorch."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

sys.path += [str(Path(__file__).parents[1] / language) for language in ("tilelang", "cutile")]

from attention import attention
from cross_entropy import cross_entropy
from rms_norm import rms_norm

VOCABULARY, WIDTH, HEADS, LAYERS = 97, 128, 2, 2
EPSILON = 1e-6


class Operations(NamedTuple):
    norm: Callable
    attention: Callable
    loss: Callable


TILEC = Operations(
    lambda x, weight: rms_norm(x.flatten(0, 1), weight, EPSILON).view(x.shape),
    lambda q, k, v: attention(q, k, v, causal=True),
    cross_entropy,
)
PYTORCH = Operations(
    lambda x, weight: functional.rms_norm(x, weight.shape, weight, EPSILON),
    lambda q, k, v: functional.scaled_dot_product_attention(q, k, v, is_causal=True),
    functional.cross_entropy,
)


class Layer(nn.Module):
    def __init__(self, operations):
        super().__init__()
        self.operations = operations
        self.attention_gain = nn.Parameter(torch.ones(WIDTH))
        self.to_heads = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.from_heads = nn.Linear(WIDTH, WIDTH, bias=False)
        self.mlp_gain = nn.Parameter(torch.ones(WIDTH))
        self.mlp = nn.Sequential(
            nn.Linear(WIDTH, 2 * WIDTH), nn.GELU(), nn.Linear(2 * WIDTH, WIDTH)
        )

    def forward(self, x):
        heads = self.to_heads(self.operations.norm(x, self.attention_gain)).bfloat16()
        q, k, v = heads.unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        mixed = self.operations.attention(q, k, v).transpose(1, 2).flatten(2)
        x = x + self.from_heads(mixed.float())
        return x + self.mlp(self.operations.norm(x, self.mlp_gain))


class Transformer(nn.Module):
    """Takes rows of tokens, and gives its loss at predicting each from those before it."""

    def __init__(self, operations, length):
        super().__init__()
        self.operations = operations
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        self.positions = nn.Parameter(torch.zeros(length - 1, WIDTH))
        self.layers = nn.Sequential(*(Layer(operations) for _ in range(LAYERS)))
        self.gain = nn.Parameter(torch.ones(WIDTH))
        self.to_logits = nn.Linear(WIDTH, VOCABULARY, bias=False)

    def forward(self, tokens):
        x = self.layers(self.embedding(tokens[:, :-1]) + self.positions)
        logits = self.to_logits(self.operations.norm(x, self.gain))
        return self.operations.loss(logits.flatten(0, 1), tokens[:, 1:].flatten())
