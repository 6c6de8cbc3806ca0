"""The linear head that makes a reader's numbers into answers, trained on examples.txt.

The examples are from no user's corpus, so what they teach cannot attach to a corpus's subjects.
"""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from safetensors import SafetensorError
from safetensors.numpy import load_file, save
from scipy import sparse

from diatom import storage
from diatom.models.opinions.memory import Memory
from diatom.models.opinions.readers import Reader, Reading, folder_of

PRAISE, COMPLAINT, DESCRIPTION, STORY, OVERALL = range(5)
_EXAMPLES = Path(__file__).with_name("examples.txt")
_CLASSES = {"+": PRAISE, "-": COMPLAINT, "0": DESCRIPTION, "s": STORY}
_PLAIN_CASE = 3.0  # its weight, against a clause of a whole review
_COST, _SPARSE_COST = 0.2, 1.0  # the inverse of scikit-learn's alpha
_OVERALL_COST = 4.0
_ROWS = 128  # clauses multiplied at a time, which stay in the processor's cache
_REMEMBERED = 2_000_000  # clauses, which take 300 MB
_VERSION = 2  # of the training below, for the cache


@dataclass(frozen=True, eq=False)
class Head:
    """Logits for praise, complaint, description and story, and then the log-odds that an opinion
    is about the thing as a whole."""

    weights: np.ndarray
    bias: np.ndarray

    def logits(self, reading: Reading) -> np.ndarray:
        # In double precision, the order of a sum no longer shows in a rounded confidence.
        weights, blocks = self.weights.astype(float), reading.features
        if sparse.issparse(blocks[0]):
            return _joined(blocks) @ weights + self.bias
        firsts = range(0, max(len(reading.tone), 1), _ROWS)
        parts = (_joined([block[at : at + _ROWS] for block in blocks]) @ weights for at in firsts)
        return np.vstack(list(parts)) + self.bias

    def answers(self, reader: Reader, clauses: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The logits and the reader's tone. They are remembered, so that the miner and the tagger
        of one report do not both read a clause."""

        def read(unmet: list[str]) -> np.ndarray:
            reading = reader.read(unmet)
            return np.column_stack([self.logits(reading), reading.tone])

        found = _memory(reader, self.weights.tobytes()).rows(clauses, read)
        return found[:, :-1], found[:, -1]


@lru_cache(maxsize=2)
def _memory(reader: Reader, weights: bytes) -> Memory:
    return Memory(_REMEMBERED)


def examples() -> pd.DataFrame:
    """label, clause and weight."""
    parts = _EXAMPLES.read_text("utf-8").split("\n---\n")
    rows = [
        (*line.split(" ", 1), weight)
        for part, weight in zip(parts, (_PLAIN_CASE, 1.0), strict=True)
        for line in part.splitlines()
        if line and not line.startswith("#")
    ]
    return pd.DataFrame(rows, columns=["label", "clause", "weight"])


@lru_cache(maxsize=4)
def head_for(reader: Reader) -> Head:
    """Trained once for each reader, and then kept in the user's cache if that can be written."""
    models = [folder_of(name) for name in (reader.encoder, reader.classifier) if name]
    stamps = [(str(f), max(path.stat().st_mtime_ns for path in f.iterdir())) for f in models]
    key = (repr([_VERSION, storage.digest(_EXAMPLES), stamps]) + reader.prefix).encode()
    name = f"{hashlib.sha256(key).hexdigest()[:24]}.safetensors"
    with suppress(OSError, SafetensorError):
        return Head(**load_file(storage.cache_dir("heads") / name))
    head = _trained(reader)
    with suppress(OSError), storage.replace_file(storage.cache_dir("heads") / name) as scratch:
        scratch.write_bytes(save(vars(head)))
    return head


def _trained(reader: Reader) -> Head:
    from sklearn.linear_model import LogisticRegression

    table = examples()
    blocks = reader.read(table["clause"].tolist()).features
    # Each block gets the same spread, whatever its width.
    scales = [1.0 if sparse.issparse(b) else max(b.var(axis=0).sum(), 1e-6) ** -0.5 for b in blocks]
    inputs = _joined([block * scale for block, scale in zip(blocks, scales, strict=True)])
    centre = np.zeros(inputs.shape[1]) if sparse.issparse(inputs) else inputs.mean(axis=0)
    inputs = inputs if sparse.issparse(inputs) else inputs - centre
    cost = _SPARSE_COST if sparse.issparse(inputs) else _COST
    stance = LogisticRegression(alpha=1 / cost, max_iter=300)
    stance.fit(inputs, table["label"].str[0].map(_CLASSES), table["weight"])
    scoped = np.flatnonzero(table["label"].str.len() > 1)
    overall = LogisticRegression(alpha=1 / _OVERALL_COST, max_iter=300)
    overall.fit(inputs[scoped], table["label"].iloc[scoped].str.endswith("all"))
    weights = np.vstack([stance.coef_, overall.coef_]).T
    bias = np.append(stance.intercept_, overall.intercept_) - centre @ weights
    weights *= np.repeat(scales, [block.shape[1] for block in blocks])[:, None]
    return Head(np.ascontiguousarray(weights, np.float32), bias)


def _joined(blocks: list[Any]) -> Any:
    if sparse.issparse(blocks[0]):
        return sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
    return np.hstack(blocks)
