"""Files of any size for the speed benchmark, made from real reviews."""

from pathlib import Path

import numpy as np
import pandas as pd

from diatom.corpus import builtin

_PART = 20_000
_CHANGED, _MADE_UP = 0.2, 0.005  # shares of the words: changed at all, and for a new one


def write(folder: Path, n_reviews: int) -> tuple[Path, Path]:
    """reviews.csv and plots.csv. Each review has an item with a plot, a user and a rating.

    Past the 25,000 real reviews, one is the halves of two that have the same label, with two
    made-up words between them, so that new words keep coming as they do in real text.
    """
    real, plots = builtin.tables("imdb")
    real, rng = real.sample(frac=1, random_state=0, ignore_index=True), np.random.default_rng(0)
    texts, labels = real["text"].tolist(), real["label"].to_numpy(object)
    alike = {label: np.flatnonzero(labels == label) for label in set(labels)}
    items = plots["item_id"].unique()

    def text(number: int) -> str:
        first = texts[number % len(texts)]
        if number < len(texts):
            return first
        second = texts[rng.choice(alike[labels[number % len(texts)]])]
        new = rng.integers(97, 123, 14, np.uint8).tobytes().decode()
        cut, resume = first.find(" ", len(first) // 2), second.find(" ", len(second) // 2)
        return f"{first[:cut]} {new[:7]} {new[7:]}...{second[resume:]}"

    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "reviews.csv").open("w", encoding="utf-8", newline="") as file:
        for start in range(0, n_reviews, _PART):
            numbers = np.arange(start, min(start + _PART, n_reviews))
            part = {
                "text": list(map(text, numbers)),
                "rating": np.where(labels[numbers % len(texts)] == "positive", 5, 1),
                "item_id": rng.choice(items, len(numbers)),
                "user_id": rng.integers(n_reviews // 10, size=len(numbers)),
            }
            pd.DataFrame(part).to_csv(file, header=not start, index=False)
    plots.to_csv(folder / "plots.csv", index=False)
    return folder / "reviews.csv", folder / "plots.csv"


def write_varied(real: pd.DataFrame, file: Path, n_reviews: int) -> None:
    """Reviews drawn from `real`, with some words changed, so that only short clauses repeat."""
    rng, texts = np.random.default_rng(0), [str(text).split(" ") for text in real["text"]]
    common = [word for words in texts for word in words]

    def varied(word: str, chance: float) -> str:
        if chance < _MADE_UP:
            return rng.integers(97, 123, 6, np.uint8).tobytes().decode()
        return common[rng.integers(len(common))] if chance < _CHANGED else word

    with file.open("w", encoding="utf-8", newline="") as out:
        for start in range(0, n_reviews, _PART):
            rows = rng.integers(len(real), size=min(_PART, n_reviews - start))
            new = [
                " ".join(map(varied, texts[n], rng.random(len(texts[n])), strict=True))
                for n in rows
            ]
            real.iloc[rows].assign(text=new).to_csv(out, header=not start, index=False)
