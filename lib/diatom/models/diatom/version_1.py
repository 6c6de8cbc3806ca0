"""Reading texts with the network that `Diatom` was in release 0.1, so that its files still open."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from diatom.models.diatom.mixture import normalised, softmax

_SMOOTHING, _LINK_RATE, _RIDGE, _FLOOR = 0.3, 0.2, 1e-5, 1e-20  # as that network had them


@dataclass(frozen=True, eq=False)
class Reader1:
    """`log_odds` is always the word classifier's, or None if the model has none."""

    weights: dict[str, np.ndarray]

    def topics(self) -> np.ndarray:
        """p(word | topic), with the background last."""
        return softmax(self.weights["topics"])

    def mixture(self, counts: sparse.csr_array, log_odds: np.ndarray | None) -> np.ndarray:
        """Each text's weight on each topic, with the background last."""
        plot, opinion, mix = (softmax(code) for code in self._codes(counts, log_odds))
        return np.hstack([plot * mix[:, :1], opinion * mix[:, 1:2], mix[:, 2:]])

    def log_odds(self, counts: sparse.csr_array, log_odds: np.ndarray | None) -> np.ndarray:
        """Of each later class against the first."""
        return self._head(self._codes(counts, log_odds)[1])[0]

    def _codes(self, counts: sparse.csr_array, log_odds: np.ndarray | None) -> list[np.ndarray]:
        attention = np.exp(self.weights["attention"])
        claims = normalised((self.topics() * self.weights["gate"] + _FLOOR).T)
        plot, opinion, background = np.split(claims, [attention.shape[1], -1], axis=1)
        credits = [counts @ table for table in (plot * attention, opinion, background)]
        code = self._refined("opinion", credits[1])
        if log_odds is not None:  # the nearest code at which the head reads these odds
            read, head = self._head(code)
            gram = head @ head.T + _RIDGE * np.eye(len(head), dtype=np.float32)
            code += (log_odds - read) @ np.linalg.solve(gram, head)
        totals = np.stack([part.sum(axis=1) for part in credits], axis=1)
        return [self._refined("plot", credits[0]), code, self._refined("mix", totals)]

    def _head(self, code: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        head = self.weights["sentiment.direction"] * np.exp(self.weights["sentiment.log_scale"])
        return code @ head.T + self.weights["sentiment.bias"], head

    def _refined(self, name: str, tokens: np.ndarray) -> np.ndarray:
        gain, links, bias = (self.weights[f"{name}_encoder.{p}"] for p in ("gain", "links", "bias"))
        logs = np.log(tokens + _SMOOTHING)
        logs -= logs.mean(axis=1, keepdims=True)
        return logs * gain + _LINK_RATE * (logs @ links.T + bias)
