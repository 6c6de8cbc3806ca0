"""Bags of words as tensors, and the sparse products that the networks take of them."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional as F


@dataclass(frozen=True)
class Bags:
    """Text `owners[n]` holds word `words[n]`, `counts[n]` times; `offsets` bounds each text's.

    Shapes: B texts, V words, N entries, and tables H wide.
    """

    words: Tensor
    counts: Tensor
    owners: Tensor
    offsets: Tensor
    n_words: int

    @staticmethod
    def of(counts: sparse.csr_array) -> Bags:
        return Counts(counts)[np.arange(counts.shape[0])]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def times(self, table: Tensor, values: Tensor | None = None) -> Tensor:
        """counts @ table, or with `values` in place of the counts: (V, H) -> (B, H)."""
        return _Times.apply(table, self.counts if values is None else values, self)

    def product(self, rows: Tensor, table: Tensor) -> Tensor:
        """`pick(rows @ table.T)`, without the dense product: (B, H), (V, H) -> (N,)."""
        return _Product.apply(rows, table.contiguous(), self)

    def total(self, values: Tensor) -> Tensor:
        """The sum over each text of one value for each entry: (N,) -> (B,)."""
        return values.new_zeros(len(self)).scatter_add(0, self.owners, values)

    def pick(self, dense: Tensor) -> Tensor:
        """The cells of a texts-by-words array at the texts' own words: (B, V) -> (N,)."""
        return dense.reshape(-1).index_select(0, self.cells)

    @cached_property
    def cells(self) -> Tensor:
        """Where each entry lies in a flattened texts-by-words array."""
        return self.owners * self.n_words + self.words

    def _transposed_times(self, rows: Tensor, values: Tensor) -> Tensor:
        """(B, H) -> (V, H). Ten times quicker than the gradient that torch has for a bag."""
        order, owners, offsets = self._by_word
        return _weighted_sums(rows, owners, offsets, values.index_select(0, order))

    @cached_property
    def _by_word(self) -> tuple[Tensor, Tensor, Tensor]:
        device = self.words.device
        keys = torch.arange(len(self.words), device=device).add_(self.words, alpha=2**32)
        # On a CPU, NumPy sorts eight times as fast as torch.
        keys = torch.from_numpy(np.sort(keys.numpy())) if keys.is_cpu else keys.sort().values
        order, uses = keys & (2**32 - 1), keys.new_zeros(self.n_words + 1)
        uses[1:].scatter_(0, self.words, 1, reduce="add")
        return order, self.owners.index_select(0, order), uses.cumsum(0)


class Counts:
    """A texts-by-words array that stays on a device, where `counts[rows]` cuts a batch from it.

    The host knows each row's length, so it never has to ask the device for a size.
    """

    def __init__(self, counts: sparse.csr_array, device: torch.device | str = "cpu") -> None:
        self.starts, self.n_words = counts.indptr.astype(np.int64), counts.shape[1]
        self.words, self.counts = sent(counts.indices, device), sent(counts.data, device)

    def __getitem__(self, rows: np.ndarray) -> Bags:
        device, lengths = self.words.device, self.starts[rows + 1] - self.starts[rows]
        offsets = np.append(0, np.cumsum(lengths))
        owners = torch.repeat_interleave(sent(lengths, device), output_size=int(offsets[-1]))
        at = sent(self.starts[rows] - offsets[:-1], device).index_select(0, owners)
        at += torch.arange(len(at), device=device)
        words, counts = self.words.index_select(0, at).long(), self.counts.index_select(0, at)
        return Bags(words, counts, owners, sent(offsets, device), self.n_words)


def sent(array: np.ndarray, device: torch.device | str) -> Tensor:
    """`array` on `device`, without waiting for the work that is queued there."""
    return torch.from_numpy(array).to(device, non_blocking=True)


class _Times(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, values: Tensor, bags: Bags) -> Tensor:
        ctx.save_for_backward(table, values)
        ctx.bags = bags
        return _weighted_sums(table, bags.words, bags.offsets, values)

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor, Tensor | None, None]:
        (table, values), bags = ctx.saved_tensors, ctx.bags
        by_value = bags.product(slope, table) if ctx.needs_input_grad[1] else None
        return bags._transposed_times(slope, values), by_value, None


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, table: Tensor, bags: Bags) -> Tensor:
        ctx.save_for_backward(rows, table)
        ctx.bags = bags
        with warnings.catch_warnings(action="ignore"):  # torch calls its sparse layouts a beta
            pattern = torch.sparse_csr_tensor(
                bags.offsets,
                bags.words,
                bags.counts,
                (len(bags), bags.n_words),
                check_invariants=False,
            )
        return torch.sparse.sampled_addmm(pattern, rows, table.T, beta=0).values()

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor, Tensor, None]:
        (rows, table), bags = ctx.saved_tensors, ctx.bags
        return bags.times(table, slope), bags._transposed_times(rows, slope), None


def _weighted_sums(table: Tensor, picks: Tensor, offsets: Tensor, weights: Tensor) -> Tensor:
    return F.embedding_bag(
        picks,
        table.detach().contiguous(),
        offsets,
        mode="sum",
        per_sample_weights=weights.detach().contiguous(),
        include_last_offset=True,
    )
