"""The sentence tagger's scores and speed: `tagging.py REVIEWS PLOTS POOL TEST [OTHER...]`.

It learns from the corpus, is taught with POOL, and is scored on TEST and on each OTHER.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from common import hardware, table, timed

from diatom import Corpus, Diatom
from diatom.annotation import read_sentences
from diatom.experiments.labelling import METHODS, Labeller
from diatom.models.opinions.teaching import tag_scores

_TIMED_REVIEWS = 100


def scores(model: Diatom, sentences: pd.DataFrame) -> list[float]:
    """A text that splits into several sentences takes the tag of the longest."""
    tags = model.tag_sentences(sentences["text"])
    longest = tags.loc[(tags["end"] - tags["start"]).groupby(tags["text_index"]).idxmax()]
    given = longest.set_index("text_index")["label"].reindex(sentences.index, fill_value="None")
    found = tag_scores(sentences["label"].to_numpy(str), np.array(given.tolist()))
    return [found["macro_f1"], found["opinion_accuracy"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("reviews", "plots", "pool"):
        parser.add_argument(name)
    parser.add_argument("tests", nargs="+")
    args = parser.parse_args()
    corpus, pool = Corpus.read(args.reviews, args.plots), read_sentences(args.pool)
    tests = [read_sentences(path) for path in args.tests]
    # A process remembers the clauses that it has read, so each row is timed on reviews of its own.
    unseen = iter(corpus.reviews["text"].iloc[corpus.rows("test")])

    def rows() -> Iterator[list[Any]]:
        for reader in ("pretrained", "words"):
            model = Diatom(reader=reader).fit(corpus)
            for name in ("no labels", "taught"):
                if name == "taught":
                    model.teach_tagger(pool)
                found = [score for test in tests for score in scores(model, test)]
                texts = list(islice(unseen, _TIMED_REVIEWS))
                seconds, tags = timed(partial(model.tag_sentences, texts))
                yield [f"{reader}, {name}", *found, f"{len(tags) / seconds:,.0f}"]

    print(hardware())
    names = [f"{score} of {len(test):,}" for test in tests for score in ("Macro F1", "Opinion")]
    table(["Tagger", *names, "Sentences a second"], rows())
    labellers = (Labeller(pool, method=method) for method in METHODS)
    table(
        ["Labeller", "Plot read as plot", "Opinion read as opinion", "Exact label"],
        ([labeller.method, *labeller.accuracy().values()] for labeller in labellers),
    )


if __name__ == "__main__":
    main()
