"""The reviews behind each topic, on the same page as those behind a count of opinions."""

from dataclasses import dataclass
from typing import Self
from urllib.parse import quote

import numpy as np
import pandas as pd

from diatom import storage
from diatom.analysis import examples, units
from diatom.corpus import Corpus
from diatom.report import evidence

DIRECTORY = "topic_evidence"
#: Of one topic. It bounds the size of the directory, since topics cover every review, not a sample.
MAX_LISTED_COUNT = 5000


@dataclass(frozen=True)
class TopicEvidence:
    """For each topic, the reviews in which it has the largest share of its block.

    topics: the topics' table, with the added columns review_count, listed_count and link.
    listed: by topic, its share of each listed review, indexed by corpus row in the page's order.
    alone: as in `evidence.Evidence`.
    """

    corpus: Corpus
    topics: pd.DataFrame
    listed: dict[str, pd.Series]
    alone: bool = False

    @classmethod
    def from_shares(cls, corpus: Corpus, topics: pd.DataFrame, shares: pd.DataFrame) -> Self:
        """`topics` needs topic, block, name and words. `shares` is the model's `transform`."""
        is_counted = units.get_units(corpus)["is_counted"].to_numpy()
        is_counted = is_counted & ~corpus.reviews["empty"].to_numpy()
        review_counts, listed = {}, {}
        for _, names in topics.groupby("block")["topic"]:
            main_topics = shares[names].to_numpy().argmax(axis=1)
            for index, topic in enumerate(names):
                is_main = is_counted & (main_topics == index)
                review_counts[topic] = int(is_main.sum())
                candidates = shares[topic].where(is_main, 0).to_frame()
                listed_count = min(review_counts[topic], MAX_LISTED_COUNT)
                rows = examples.top_rows(corpus, candidates, listed_count)[topic]
                listed[topic] = shares[topic].loc[rows]
        topics = topics.assign(
            review_count=topics["topic"].map(review_counts),
            listed_count=[len(listed[topic]) for topic in topics["topic"]],
            link=f"{DIRECTORY}/{evidence.PAGE}#topic=" + topics["topic"].map(quote),
        )
        return cls(corpus, topics, listed)

    def save(self, output_directory: storage.PathLike) -> None:
        """Write the page and its files."""
        rows = np.unique(np.concatenate([shares.index for shares in self.listed.values()]))
        entries, lists = [], []
        for index, topic in enumerate(self.topics.to_dict("records")):
            shares = self.listed[topic["topic"]]
            lists.append(
                pd.DataFrame({"row": shares.index, "share": shares.astype(float).round(2)})
            )
            words = [self.corpus.spelling(term) for term in topic["words"]]
            entries.append(
                {
                    "id": topic["topic"],
                    "name": topic["name"],
                    "block": topic["block"],
                    "words": words,
                    "terms": sorted({*words, *topic["words"]}),
                    "list": index,
                    "listed": topic["listed_count"],
                    "total": topic["review_count"],
                }
            )
        about = {"topics": entries, "total": int(units.get_units(self.corpus)["is_counted"].sum())}
        evidence.write_page(output_directory, self.corpus, rows, lists, about, self.alone)
