"""What a corpus's items are called, and what a reader should know before trusting it."""

from dataclasses import replace

import numpy as np

from diatom.analysis.wording import count, some
from diatom.corpus import Corpus
from diatom.corpus.reading import read_items
from diatom.errors import DiatomError


def first_block(corpus: Corpus) -> str:
    """What a page calls the model's plot block: "subject", unless the items have plots."""
    return "plot" if len(corpus.plots) else "subject"


def relevant(notes: list[str], corpus: Corpus) -> list[str]:
    """A model's `notes`, without those on missing plots, which most kinds of item never have."""
    return [note for note in notes if len(corpus.plots) or " plots" not in note]


def with_item_names(corpus: Corpus, path: str) -> Corpus:
    """`corpus`, with the names in a table of item_id and name as its reviews' `item_name`."""
    names = read_items(path, corpus.origin["encoding"])["title"].dropna()
    if "item_id" not in corpus.reviews or names.empty:
        return corpus
    ids = corpus.reviews["item_id"]
    if not ids.isin(names.index).any():
        raise DiatomError(
            f"{path} names none of the reviewed items. Check the ids: it has {names.index[0]!r}, "
            f"and the reviews have {ids.dropna().iloc[0]!r}."
        )
    named = ids.map(names).astype(ids.dtype).fillna(corpus.reviews.get("item_name", np.nan))
    return replace(corpus, reviews=corpus.reviews.assign(item_name=named))


def cautions(corpus: Corpus) -> list[str]:
    """How the files were read, and what is missing or does not fit together, in sentences."""
    reviews, plots, found = corpus.reviews, corpus.plots, list(corpus.origin.get("notes", []))
    if len(empty := reviews["review_id"][reviews["empty"]]):
        found.append(
            f"{count(len(empty), 'review')} without a word of the vocabulary: {some(empty)}. Such "
            "a review teaches the model nothing. It keeps its row in every table, marked as empty."
        )
    if corpus.classes and (unlabelled := int((corpus.label_ids < 0).sum())):
        found.append(f"{count(unlabelled, 'review')} without a label, used for topics only.")
    if plots.empty:
        return found
    if "item_id" not in reviews:
        found.append(
            "The reviews do not say which item they are about, so no plot is paired with a "
            "review. The plots serve as examples of how stories are told."
        )
    else:
        known = plots["item_id"].isin(reviews["item_id"].dropna())
        if len(stray := plots["item_id"][~known].fillna("(no id)")):
            found.append(
                f"{len(stray):,} of {count(len(plots), 'plot')} matched no reviewed item "
                f"({some(stray, 3)}), and only show how stories are told. If they should match, "
                f"check the ids: the reviews have {some(reviews['item_id'].dropna()[:1])}."
            )
        if unpaired := int((corpus.plot_ids < 0).sum()):
            found.append(f"{count(unpaired, 'review')} without a plot for the item.")
    return found
