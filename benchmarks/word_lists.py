"""Each model's lists of words on a corpus of which half is held out, kept on disk once made."""

import hashlib
import json
import subprocess
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from diatom import Corpus, Diatom
from diatom.corpus.arrays import inverse_document_frequency, tf_idf
from diatom.models.base import training_rows
from diatom.models.baselines.controls import RandomWords, reselect
from diatom.models.baselines.gibbs_lda import GibbsLda

OURS, RESELECTED = "`Diatom()`", " re-selected"
PLAIN_PEERS, ENCODER_PEERS = ("LDA", "NMF", "Random words"), ("BERTopic", "FASTopic", "KeyNMF")
#: For each study, its folder, the reviews drawn from it (None for all) and the number of topics.
STUDIES = {
    "apps-3000": ("apps", 3000, 20),
    "apps": ("apps", None, 30),
    "instruments": ("instruments", None, 30),
    "hotels": ("hotels", None, 30),
    "imdb": ("imdb", None, 50),
    "restaurants": ("restaurants", None, 30),
    "beer": ("beer", None, 20),
}
_LISTED = 10


def remembered(cache: Path, name: str, inputs: Any, work: Callable[[], Any]) -> Any:
    """What `work` gives, as JSON. It runs only if no earlier run had the same `inputs`."""
    file = cache / f"{name}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]}.json"
    if not file.exists():
        cache.mkdir(parents=True, exist_ok=True)
        file.with_suffix(".part").write_text(json.dumps(work(), default=float), "utf-8")
        file.with_suffix(".part").replace(file)
    return json.loads(file.read_text("utf-8"))


def tables(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The folder's reviews.parquet, and its plots.parquet if it has one."""
    reviews, plots = pd.read_parquet(folder / "reviews.parquet"), folder / "plots.parquet"
    reviews = reviews.filter(["item_id", "text", "rating"])
    return reviews, pd.read_parquet(plots) if plots.exists() else None


def halves(n_topics: int) -> dict[str, int]:
    return {"n_plot_topics": n_topics // 2, "n_opinion_topics": n_topics // 2}


@dataclass
class Study:
    name: str
    data: Path
    cache: Path
    peers_python: str | None = None

    @cached_property
    def corpus(self) -> Corpus:
        """Of every twenty distinct texts, nine are for training, one for dev and ten for test."""
        folder, n_reviews, _ = STUDIES[self.name]
        reviews, plots = tables(self.data / folder)
        reviews = reviews.sample(n_reviews, random_state=0) if n_reviews else reviews
        reviews = reviews.drop_duplicates("text")
        bucket = reviews["text"].map(lambda text: zlib.crc32(text.encode()) % 20)
        split = np.select([bucket < 9, bucket == 9], ["train", "dev"], "test")
        return Corpus.read(reviews.assign(split=split), plots)

    def lists(self, model: str, seed: int) -> dict[str, list[list[str]]]:
        """The model's lists by its name, and a peer's re-selected ones too; best word first."""
        inputs = self.corpus.fingerprint, seed, Diatom.version if model == OURS else None
        name = f"words-{self.name}-{model.strip('`()')}"
        return remembered(self.cache, name, inputs, lambda: self._lists(model, seed))

    def _lists(self, model: str, seed: int) -> dict[str, list[list[str]]]:
        corpus, n_topics = self.corpus, STUDIES[self.name][2]
        if model == OURS:
            ours = Diatom(**halves(n_topics), seed=seed).fit(corpus)
            return {OURS: ours.topics(_LISTED)["words"].tolist()}
        weights, words = self._weights(model, n_topics, seed), np.array(corpus.vocabulary)
        found = {model: np.argsort(-weights, kind="stable")}
        if model != "Random words":
            chosen = reselect(weights, corpus.counts[corpus.rows("train")])
            found[model + RESELECTED] = np.lexsort((-weights, ~chosen))
        return {name: words[order[:, :_LISTED]].tolist() for name, order in found.items()}

    def _weights(self, model: str, n_topics: int, seed: int) -> np.ndarray:
        corpus, rows = self.corpus, training_rows(self.corpus)
        if model == "NMF":
            from sklearn.decomposition import NMF

            counts = corpus.counts[rows]
            nmf = NMF(n_topics, init="nndsvda", max_iter=300, random_state=seed)
            return nmf.fit(tf_idf(counts, inverse_document_frequency(counts))).components_
        if model not in ENCODER_PEERS:
            build = GibbsLda if model == "LDA" else RandomWords
            return build(n_topics=n_topics, seed=seed).fit(corpus).topic_words_
        assert self.peers_python
        folder = self.cache / f"encoded-{corpus.fingerprint[:16]}"
        folder.mkdir(exist_ok=True)
        given = {
            "texts": corpus.reviews["text"].iloc[rows].tolist(),
            "terms": corpus.packed.take(rows).restricted(corpus.vocabulary).lists(),
            "vocabulary": corpus.vocabulary,
        }
        (folder / "reviews.json").write_text(json.dumps(given), "utf-8")
        script = Path(__file__).with_name("encoder_peers.py")
        arguments = [self.peers_python, script, folder, model, str(n_topics), str(seed)]
        subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL)
        return np.load(folder / "weights.npy")
