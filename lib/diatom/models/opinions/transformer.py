"""A pretrained transformer, run quickly on a CPU and so that a batch never changes a result.

Its linear layers work in integers (integer.py), and only texts of equal length share a batch, so
there is no padding. Each core takes whole batches.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from pathlib import Path
from threading import Barrier
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from diatom.corpus.arrays import unit_rows
from diatom.errors import DiatomError
from diatom.models.opinions import integer
from diatom.models.opinions.bert import Bert, middle_layer
from diatom.models.opinions.memory import Memory

_LONGEST = 96  # tokens read of one clause
_REMEMBERED = 60_000  # vectors, which take 100 MB; a report asks for most of them three times
_BATCH = 768  # tokens; more would fall out of the processor's cache


class Network(Protocol):
    """`ids` is texts by tokens. labels: the name of each class, by its number."""

    labels: dict[int, str]

    def tokenize(self, texts: list[str]) -> list[list[int]]: ...

    def embed(self, ids: np.ndarray) -> np.ndarray:
        """The mean of the last layer."""

    def classify(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The mean of the middle layer, the first token of the last, and the logits."""


class Transformer:
    """`classifies`: it has a head that tells negative from positive. Otherwise it only encodes."""

    def __init__(self, folder: Path, classifies: bool) -> None:
        self.network: Network = Bert.open(folder, classifies, _LONGEST) or _Any(folder, classifies)
        self.memory = Memory(_REMEMBERED)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """Texts by dimensions: the mean of the last layer, scaled to length 1."""
        return self.memory.rows(texts, lambda new: unit_rows(self._run(new, self.network.embed)))

    def classify(self, texts: Sequence[str]) -> np.ndarray:
        """For each text: the mean of a middle layer, what the head reads, and last the log-odds of
        positive. The middle layer still knows what the text is about; the head only its tone."""
        names = [name.lower() for _, name in sorted(self.network.labels.items())]
        negative = next((at for at, name in enumerate(names) if name.startswith("neg")), 0)
        positive = next((at for at, name in enumerate(names) if name.startswith("pos")), -1)

        def read(ids: np.ndarray) -> np.ndarray:
            middle, first, logits = self.network.classify(ids)
            return np.column_stack([middle, first, logits[:, positive] - logits[:, negative]])

        return self._run(texts, read)

    def _run(self, texts: Sequence[str], read: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        # Texts that differ only in case or spacing are often the same tokens.
        numbers: dict[tuple[int, ...], int] = {}
        tokens = map(tuple, self.network.tokenize([*texts] or [""]))
        which, ids = [numbers.setdefault(row, len(numbers)) for row in tokens], list(numbers)
        lengths = np.array([len(row) for row in ids])
        order = np.argsort(lengths, kind="stable")
        batches = [
            np.array([ids[at] for at in batch])
            for alike in np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1)
            for batch in np.array_split(alike, -(-len(alike) * lengths[alike[0]] // _BATCH))
        ]
        parts = list(_threads(torch.get_num_threads(), os.getpid()).map(read, batches))
        return np.vstack(parts)[np.argsort(order)[which[: len(texts)]]]


load = lru_cache(maxsize=3)(Transformer)


@cache
def _threads(cores: int, process: int) -> ThreadPoolExecutor:
    """A thread for each core, in which torch keeps to that core. A fork needs its own.

    They are kept, since new ones would each leave their scratch memory in another of malloc's
    arenas, which adds up to 600 MB in a notebook's kernel.
    """
    pool, together = ThreadPoolExecutor(cores), Barrier(cores)

    def prepare(_: int) -> None:
        torch.get_num_threads()  # a thread's first call into torch resets its number
        torch.set_num_threads(1)
        together.wait()

    list(pool.map(prepare, range(cores)))
    torch.set_num_threads(cores)  # which the program's later threads start with
    return pool


class _Any:
    """A `Network` of any kind that transformers knows."""

    def __init__(self, folder: Path, classifies: bool) -> None:
        from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer
        from transformers.utils import logging

        kind = AutoModelForSequenceClassification if classifies else AutoModel
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        had_bars = logging.is_progress_bar_enabled()
        logging.disable_progress_bar()
        try:
            self.model, report = kind.from_pretrained(
                folder, dtype=torch.float32, output_loading_info=True
            )
        finally:
            if had_bars:
                logging.enable_progress_bar()
        if classifies and report["missing_keys"]:
            raise DiatomError("it has no trained head for sentiment")
        self.labels = self.model.config.id2label
        _quantise(self.model.eval().base_model)

    def tokenize(self, texts: list[str]) -> list[list[int]]:
        return self.tokenizer(texts, truncation=True, max_length=_LONGEST)["input_ids"]

    @torch.inference_mode()
    def embed(self, ids: np.ndarray) -> np.ndarray:
        return self.model(torch.from_numpy(ids)).last_hidden_state.mean(dim=1).numpy()

    @torch.inference_mode()
    def classify(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        found = self.model(torch.from_numpy(ids), output_hidden_states=True)
        layers = found.hidden_states
        middle = layers[middle_layer(len(layers) - 1)].mean(dim=1)
        return middle.numpy(), layers[-1][:, 0].numpy(), found.logits.numpy()


class _IntegerLinear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        bias = torch.zeros(layer.out_features) if layer.bias is None else layer.bias
        self.linear = integer.Linear(layer.weight.detach().numpy(), bias.detach().numpy())

    def forward(self, x: Tensor) -> Tensor:
        rows = integer.rounded(x.reshape(-1, x.shape[-1]).numpy())
        return torch.from_numpy(self.linear(rows)).view(*x.shape[:-1], -1)


def _quantise(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, nn.Linear):
            setattr(module, name, _IntegerLinear(child))
        else:
            _quantise(child)
