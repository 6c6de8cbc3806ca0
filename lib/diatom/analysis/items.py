"""What is praised and criticised about each item, aspect by aspect and against the other items."""

import numpy as np
import pandas as pd
from scipy import sparse

from diatom.analysis import examples, inference, key_words, multiple_testing, shares, units
from diatom.analysis.opinions import Opinions
from diatom.analysis.wording import count, excerpt
from diatom.corpus import Corpus
from diatom.corpus.arrays import membership

#: What the tables of items call each sign.
KINDS = {"positive": "praise", "negative": "criticism"}
_DOUBT = 30  # clauses of neither sign added to a balance, so that a handful cannot top a list


def overview(corpus: Corpus) -> pd.DataFrame:
    """A row for each item number, most reviewed first. Reviews without an item are number -1."""
    valence, rows = corpus.review_valence, units.get_counted_rows(corpus)
    reviews = pd.DataFrame({"liked": np.where(np.isnan(valence), np.nan, valence > 0)})
    reviews = reviews.assign(rating=corpus.reviews.get("rating", np.nan)).iloc[rows]
    by_item = reviews.groupby(corpus.item_ids[rows])
    titles = examples.item_titles(corpus)
    rest = "Reviews that name no item" if len(titles) else "All reviews"
    table = pd.DataFrame({"reviews": by_item.size()})
    table.insert(0, "item_id", np.append(titles.index, "")[table.index])
    table.insert(1, "title", np.append(titles, rest)[table.index])
    table[["share_positive", "mean_rating"]] = by_item.mean()
    return table.sort_values("reviews", ascending=False, kind="stable")


def summarise(opinions: Opinions, min_reviews: int = 5) -> pd.DataFrame:
    """The rows of items.csv: `overview`, with each item's praise, criticism and key words.

    The counts stand for all of an item's reviews, and are `estimated` if only some were `read`.
    """
    corpus, table = opinions.corpus, overview(opinions.corpus)
    signs = pd.Index(list(KINDS), name="polarity")
    members = _build_item_members(corpus, table)[:, opinions.sample.index]
    read_counts = (members @ shares.build_observations(opinions, signs).values).toarray()
    table["read"] = members.sum(axis=1).astype(int)
    table["estimated"] = table["read"] < table["reviews"]
    table["too_few"] = members @ opinions.sample["readable"].to_numpy(float) < min_reviews
    scale = table["reviews"] / table["read"].where(table["read"] > 0)
    titles, clauses = table.loc[~table["too_few"], "title"], {}
    for at, (polarity, kind) in enumerate(KINDS.items()):
        said = opinions.table[opinions.table["polarity"] == polarity]
        said = said.drop_duplicates(["row", "start"])
        found = pd.Series(corpus.item_ids[said["row"]]).value_counts()
        clauses[kind] = found.reindex(table.index, fill_value=0)
        table[f"{kind}_reviews"] = (read_counts[:, at] * scale).round().astype("Int64")
        table[f"{kind}_sentences"] = (clauses[kind] * scale).round().astype("Int64")
        said = said[~corpus.repeats[said["row"]]]
        tokens, (review, rows) = corpus.tokenizer(said["clause"]), pd.factorize(said["row"])
        used = membership(review, len(rows)) @ tokens.counts(tokens.words)
        words = key_words.by_item(used, tokens.words, corpus.item_ids[rows], corpus, titles)
        table[f"{kind}_words"] = words
    titles = table.loc[table["reviews"] >= min_reviews, "title"]
    counts, item_ids = corpus.counts[~corpus.repeats], corpus.item_ids[~corpus.repeats]
    table["story_words"] = key_words.by_item(counts, corpus.vocabulary, item_ids, corpus, titles)
    for column in table.filter(like="_words"):
        table[column] = [cell if isinstance(cell, list) else [] for cell in table[column]]
    praise, criticism = clauses["praise"], clauses["criticism"]
    return table.assign(balance=(praise - criticism) / (praise + criticism + _DOUBT))


def by_aspect(opinions: Opinions, items: pd.DataFrame, min_reviews: int = 5) -> pd.DataFrame:
    """A row for each of `items`, aspect and sign: its share, that of the other items, and a quote.

    items: rows of `overview` or `summarise`. significant: the gap between share and share_rest
    exceeds chance, given all the rows.
    """
    keys = shares.build_keys(opinions)
    observations = shares.build_observations(opinions, keys)
    members = _build_item_members(opinions.corpus, items)
    sampled = members[:, opinions.sample.index]
    table = shares.tabulate_shares(observations, keys, members, min_reviews)
    table.insert(table.shape[1] - 1, "share_rest", observations.compute_rest_means(sampled).ravel())
    comparison = observations.compare_with_rest(sampled, min_reviews)
    table["p_value"] = inference.compute_p_values(comparison.z).ravel()
    named = items[["item_id", "title"]].reset_index(names="item")
    table = named.loc[named.index.repeat(len(keys))].reset_index(drop=True).join(table)
    table["significant"] = multiple_testing.is_significant(table["p_value"])
    table = table.join(_quotes(opinions, items.index), on=["item", *keys.names])
    scale = table["total"] / table["total_read"].clip(lower=1)
    table["sentences"] = (table["sentences"].fillna(0) * scale).round().astype(int)
    quotes = dict.fromkeys(["example", "example_review_id"], "")
    return table.astype(dict.fromkeys(quotes, object)).fillna(quotes)


def finding_table(found: pd.DataFrame) -> pd.DataFrame:
    """The rows of item_findings.csv: what `by_aspect` found for items with enough reviews."""
    table = found[~found["too_few"] & ((found["reviews_read"] > 0) | found["significant"])]
    table = table.sort_values(
        ["total", "item", "polarity", "share"], ascending=[False, True, False, False], kind="stable"
    )
    table.insert(3, "kind", table["polarity"].map(KINDS))
    table.insert(4, "heading", table["aspect"])
    return table.drop(columns=["item", "too_few"])


def cautions(items: pd.DataFrame, min_reviews: int, max_items: int) -> list[str]:
    """What the pages cannot show, in sentences."""
    if items.index.max() < 0:
        return [
            "The reviews do not say which item they are about, so they are summed up as one. "
            "With a column of item ids, each item gets a page of its own."
        ]
    found = []
    if unread := int(
        (items["too_few"] & items["estimated"] & (items["reviews"] >= min_reviews)).sum()
    ):
        found.append(
            f"The sample holds too few reviews of {count(unread, 'item')} that could otherwise be "
            "summed up. The option read_all reads every review, which takes longer."
        )
    if (unlisted := len(items) - max_items) > 0:
        found.append(
            f"The {count(unlisted, 'item')} with the fewest reviews are only in items.csv."
        )
    return found


def _build_item_members(corpus: Corpus, items: pd.DataFrame) -> sparse.csr_array:
    return shares.build_members(corpus, items.index.get_indexer(corpus.item_ids), len(items))


def _quotes(opinions: Opinions, items: pd.Index) -> pd.DataFrame:
    """By item, aspect and sign: the number of clauses, and a sure one that can stand alone."""
    corpus, rows = opinions.corpus, opinions.table["row"].to_numpy()
    said = opinions.table.assign(item=corpus.item_ids[rows])
    said["merit"] = opinions.trust + (said["end"] - said["start"]).between(*examples.QUOTABLE)
    groups = said[said["item"].isin(items)].groupby(["item", "aspect", "polarity"])["merit"]
    best = said.loc[groups.idxmax()]
    return (
        groups.size()
        .to_frame("sentences")
        .assign(
            example=[excerpt(clause, examples.QUOTABLE[1]) for clause in best["clause"]],
            example_review_id=corpus.reviews["review_id"].array[best["row"].to_numpy()],
        )
    )
