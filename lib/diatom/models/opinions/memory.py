"""What a slow reader has made of recent texts, so that a further pass does not read them again."""

from collections.abc import Callable, Sequence
from itertools import islice
from threading import Lock

import numpy as np


class Memory:
    """A row of numbers for each of the last `size` texts. It holds their hashes, not the texts."""

    def __init__(self, size: int) -> None:
        self.size, self.lock = size, Lock()
        self.known: dict[int, bytes] = {}
        self.kind = np.dtype(float)

    def rows(self, texts: Sequence[str], read: Callable[[list[str]], np.ndarray]) -> np.ndarray:
        """`read(texts)`, which is asked only for those that are not remembered, once each."""
        found = {text: self.known.get(hash(text), b"") for text in texts}
        if unmet := [text for text, row in found.items() if not row]:
            table = read(unmet)
            self.kind = table.dtype
            found.update(zip(unmet, map(np.ndarray.tobytes, table), strict=True))
            with self.lock:
                self.known.update((hash(text), found[text]) for text in unmet)
                for oldest in list(islice(self.known, max(len(self.known) - self.size, 0))):
                    del self.known[oldest]
        if not found:
            return read([])
        joined = bytearray().join(map(found.__getitem__, texts))
        return np.frombuffer(joined, self.kind).reshape(len(texts), -1)
