"""Self-attention for short texts, on which a library spends its time between tiny products.

Shapes: B texts of L tokens each, H heads, D dimensions of a head.
"""

import numpy as np

from diatom.compiling import compiled

_FARTHEST = np.float32(-30)  # a score this far below the best has no weight that a float can show
_ORDER, _SQUARINGS = 5, 6  # of the series for exp, which is then as exact as a float
_SHRUNK = np.float32(0.5**_SQUARINGS)


@compiled(nogil=True, fastmath=True, error_model="numpy")
def attend(projected: np.ndarray, n_asking: int) -> np.ndarray:
    """(B, L, 3, H, D) queries, keys and values -> (B, n_asking, H, D), for the first tokens."""
    n_texts, length, _, n_heads, size = projected.shape
    attended = np.zeros((n_texts, n_asking, n_heads, size), np.float32)
    scores, scale = np.empty((n_asking, length), np.float32), np.float32(size**-0.5)
    weights = scores.ravel()
    for text in range(n_texts):
        for head in range(n_heads):
            for asking in range(n_asking):
                best = np.float32(-1e30)
                for token in range(length):
                    score = np.float32(0)
                    for at in range(size):
                        query = projected[text, asking, 0, head, at]
                        score += query * projected[text, token, 1, head, at]
                    scores[asking, token], best = score, max(best, score)
                for token in range(length):
                    scores[asking, token] -= best
            for at in range(len(weights)):
                weights[at] = _exp(weights[at] * scale)
            for asking in range(n_asking):
                total = np.float32(0)
                for token in range(length):
                    total += scores[asking, token]
                for token in range(length):
                    weight = scores[asking, token] / total
                    for at in range(size):
                        value = projected[text, token, 2, head, at]
                        attended[text, asking, head, at] += weight * value
    return attended


@compiled(fastmath=True)
def _exp(x: np.float32) -> np.float32:
    """For x up to 0, as a power of a short series: a loop of these runs many at a time."""
    small, one = max(x, _FARTHEST) * _SHRUNK, np.float32(1)
    power = one
    for order in range(_ORDER, 0, -1):
        power = one + power * small / np.float32(order)
    for _ in range(_SQUARINGS):
        power *= power
    return power
