"""A transformer's linear layers in 8-bit integers, with a scale for each token.

Whole numbers add up exactly, and all else works on one token at a time, so a batch never changes
a result. What follows a product is done while the token's row is in the processor's cache.

Shapes: N tokens, I inputs, O outputs.
"""

from typing import NamedTuple

import numpy as np
import torch

from diatom.compiling import compiled

_LEVELS = np.float32(127)
_LEAST = np.float32(1e-12)  # so that a row of zeros has a scale
#: Without these instructions torch's integer product is a slow loop, and floats give the same sums.
_HAS_INTEGER_PRODUCT = torch.cpu.get_capabilities().get("avx512_vnni", False)
# Abramowitz and Stegun's 7.1.28, which is within 3e-7: erfc(x) is this polynomial to the power -16.
_ERFC = (0.0000430638, 0.0002765672, 0.0001520143, 0.0092705272, 0.0422820123, 0.0705230784, 1)
_TERMS = tuple(map(np.float32, _ERFC))
_HALF, _ROOT_HALF = np.float32(0.5), np.float32(0.5**0.5)
_FAR = np.float32(5)  # past which erfc is 0 to a float, and the power would overflow
_kernel = compiled(nogil=True, fastmath=True, error_model="numpy")


class Rounded(NamedTuple):
    """Whole numbers from -127 to 127, and for each row the scale that gives it back."""

    whole: np.ndarray
    scale: np.ndarray


class Norm(NamedTuple):
    """The settings of a layer normalisation."""

    gain: np.ndarray
    offset: np.ndarray
    epsilon: float


def rounded(rows: np.ndarray) -> Rounded:
    return Rounded(*_rounded(np.ascontiguousarray(rows)))


class Linear:
    """weight: (O, I). bias: (O,). Each method takes (N, I), and gives (N, O)."""

    def __init__(self, weight: np.ndarray, bias: np.ndarray) -> None:
        whole, self.scale = rounded(weight)
        self.weights, self.bias = torch.from_numpy(whole).T, bias
        if not _HAS_INTEGER_PRODUCT:
            self.weights = self.weights.float()

    def __call__(self, rows: Rounded) -> np.ndarray:
        return _restored(self._sums(rows), rows.scale, self.scale, self.bias)

    def then_gelu(self, rows: Rounded) -> Rounded:
        return Rounded(*_gelu(self._sums(rows), rows.scale, self.scale, self.bias))

    def then_add_and_normalise(self, rows: Rounded, state: np.ndarray, norm: Norm) -> Rounded:
        """The result also takes the place of `state` (N, O), to which the product was added."""
        _add(self._sums(rows), rows.scale, self.scale, self.bias, state)
        return normalise(state, norm)

    def _sums(self, rows: Rounded) -> np.ndarray:
        whole = torch.from_numpy(rows.whole)
        if _HAS_INTEGER_PRODUCT:
            return torch._int_mm(whole, self.weights).numpy()
        return (whole.float() @ self.weights).int().numpy()


def normalise(state: np.ndarray, norm: Norm) -> Rounded:
    """Normalise each row of `state` in place, and give it rounded."""
    return Rounded(*_normalised(state, *norm))


@_kernel
def _round(row: np.ndarray, whole: np.ndarray) -> np.float32:
    # Without their signs, floats are in the order of their bits, and whole numbers compare faster.
    bits, largest = row.view(np.int32), np.int32(0)
    for at in range(len(row)):
        largest = max(largest, np.int32(bits[at] & 0x7FFFFFFF))
    scale = max(np.int32(largest).view(np.float32), _LEAST) / _LEVELS
    for at in range(len(row)):
        whole[at] = np.int32(np.rint(row[at] / scale))
    return scale


@_kernel
def _rounded(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    whole, scale = np.empty(rows.shape, np.int8), np.empty(len(rows), np.float32)
    for token in range(len(rows)):
        scale[token] = _round(rows[token], whole[token])
    return whole, scale


@_kernel
def _add(
    sums: np.ndarray, by_row: np.ndarray, by_column: np.ndarray, bias: np.ndarray, state: np.ndarray
) -> None:
    for token, scale in enumerate(by_row):
        for at in range(len(bias)):
            state[token, at] += np.float32(sums[token, at]) * scale * by_column[at] + bias[at]


@_kernel
def _restored(
    sums: np.ndarray, by_row: np.ndarray, by_column: np.ndarray, bias: np.ndarray
) -> np.ndarray:
    values = np.zeros(sums.shape, np.float32)
    _add(sums, by_row, by_column, bias, values)
    return values


@_kernel
def _gelu(
    sums: np.ndarray, by_row: np.ndarray, by_column: np.ndarray, bias: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    whole, scales = np.empty(sums.shape, np.int8), np.empty(len(sums), np.float32)
    row = np.empty(len(bias), np.float32)
    a, b, c, d, e, f, one = _TERMS
    for token, scale in enumerate(by_row):
        for at in range(len(bias)):
            value = np.float32(sums[token, at]) * scale * by_column[at] + bias[at]
            x = min(abs(value) * _ROOT_HALF, _FAR)
            power = (((((a * x + b) * x + c) * x + d) * x + e) * x + f) * x + one
            for _ in range(4):
                power *= power
            row[at] = max(value, np.float32(0)) - _HALF * abs(value) / power
        scales[token] = _round(row, whole[token])
    return whole, scales


@_kernel
def _normalised(
    state: np.ndarray, gain: np.ndarray, offset: np.ndarray, epsilon: float
) -> tuple[np.ndarray, np.ndarray]:
    whole, scales = np.empty(state.shape, np.int8), np.empty(len(state), np.float32)
    for token in range(len(state)):
        row, mean, squares = state[token], np.float32(0), np.float32(0)
        for at in range(len(row)):
            mean += row[at]
        mean /= np.float32(len(row))
        for at in range(len(row)):
            squares += (row[at] - mean) * (row[at] - mean)
        factor = np.float32(1 / np.sqrt(squares / len(row) + epsilon))
        for at in range(len(row)):
            row[at] = (row[at] - mean) * factor * gain[at] + offset[at]
        scales[token] = _round(row, whole[token])
    return whole, scales
