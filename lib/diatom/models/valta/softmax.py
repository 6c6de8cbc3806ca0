"""The softmax over a large vocabulary, which is most of the published VALTA's training time.

Shapes: S sentences, K topics, V words.
"""

import math
from typing import Any

import torch
from torch import Tensor

from diatom.models.nn.bags import Bags

_CHUNK = 64  # sentences at a time, whose logits stay in a CPU's cache


def negative_log_likelihood(code: Tensor, topics: Tensor, sentences: Bags) -> Tensor:
    """-sum(counts * log_softmax(code @ topics.T)), without an (S, V) array.

    `code` is (S, K), and `topics` is (V, K).
    """
    lengths = sentences.total(sentences.counts)
    return _LogNormalisers.apply(code, topics, lengths) - (sentences.times(topics) * code).sum()


class _LogNormalisers(torch.autograd.Function):
    """lengths @ logsumexp(code @ topics.T). The gradients are taken while a chunk is at hand."""

    @staticmethod
    def forward(ctx: Any, code: Tensor, topics: Tensor, lengths: Tensor) -> Tensor:
        words = topics.T.contiguous()  # (K, V)
        in_bits = code / math.log(2)  # exp2 is four times as quick as exp
        scratch = code.new_empty(_CHUNK, len(topics))
        bits = code.new_empty(len(code))
        by_code, by_words = torch.zeros_like(code), torch.zeros_like(words)
        for start in range(0, len(code), _CHUNK):
            rows = slice(start, start + _CHUNK)
            logits = torch.mm(in_bits[rows], words, out=scratch[: len(code) - start])
            highest = logits.amax(dim=1, keepdim=True)
            weights = logits.sub_(highest).exp2_()
            totals = weights.sum(dim=1, keepdim=True)
            bits[rows] = (highest + totals.log2())[:, 0]
            if any(ctx.needs_input_grad):
                scale = lengths[rows, None] / totals
                by_code[rows] = scale * (words @ weights.T).T
                by_words.addmm_((scale * code[rows]).T, weights)
        ctx.save_for_backward(by_code, by_words)
        return lengths @ bits * math.log(2)

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor, Tensor, None]:
        by_code, by_words = ctx.saved_tensors
        return slope * by_code, slope * by_words.T, None
