"""A fitted VALTA as tables: its aspects' names, their topics, and the opinions on them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from diatom.analysis.examples import QUOTABLE
from diatom.analysis.names import automatic
from diatom.analysis.opinions import OTHER, OVERALL, Opinions
from diatom.analysis.wording import excerpt
from diatom.corpus import Corpus
from diatom.models.valta.base import AspectModel

_TYPICAL_WORDS = (4, 12)  # the vocabulary words in a sentence that says one thing


def names(model: AspectModel, corpus: Corpus) -> list[str]:
    """A name for each aspect, with its number: "5 Server, waiter, staff"."""
    table = model.aspects().assign(topic=model.aspect_names_)
    return [f"{at} {name}" for at, name in enumerate(automatic(table, corpus))]


def topic_table(model: AspectModel, sentences: pd.DataFrame, labels: list[str]) -> pd.DataFrame:
    """`model.topics()` with each aspect's name, and each topic's most typical sentences."""
    topics = model.topics().drop(columns=["block", "weights"])
    topics.insert(2, "aspect_name", np.array(labels, object)[topics["aspect"]])
    fit = sentences["sentence"].str.len().between(*QUOTABLE)
    usable = sentences[fit & sentences["n_words"].between(*_TYPICAL_WORDS)]
    ranked = usable.sort_values("topic_confidence", ascending=False, kind="stable")
    by_topic = dict(list(ranked.groupby("topic").head(200).groupby("topic")["sentence"]))

    def typical(topic: str, words: list[str]) -> list[str]:
        texts = list(dict.fromkeys(by_topic.get(topic, [])))
        hits = [-len(set(words) & set(tokens)) for tokens in model.tokenizer_(texts).lists()]
        return [excerpt(texts[at], QUOTABLE[1]) for at in np.argsort(hits, kind="stable")[:2]]

    return topics.assign(
        sentences=list(map(typical, topics["topic"], topics["words"], strict=True))
    )


def sorted_by(model: AspectModel, opinions: Opinions, labels: list[str]) -> Opinions:
    """`opinions` under the aspects of `model`, which are called `labels`, in place of the miner's.

    A verdict on the whole stays apart, and a clause with no word of the vocabulary fits none.
    """
    table = opinions.table.drop_duplicates(["row", "start"], ignore_index=True)
    has_words = np.diff(model.tokenizer_(table["clause"]).restricted(model.vocabulary_).offsets) > 0
    aspect = np.array(labels, object)[model.predict_aspects(table["clause"])]
    overall = opinions.overall_aspect or OVERALL
    aspect = np.select([table["aspect"] == overall, has_words], [overall, aspect], OTHER)
    table, aspects = table.assign(aspect=aspect), [*labels, overall, OTHER]
    return replace(opinions, table=table, aspects=aspects, overall_aspect=overall)
