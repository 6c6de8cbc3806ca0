"""The corpus: reviews, plots, tokens, counts and splits, held together."""

import string
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from diatom import storage
from diatom.corpus import pretokenized, privacy, reading, splits, stored
from diatom.corpus.language import check_code, check_language
from diatom.corpus.roles import STORED_ROLES
from diatom.corpus.tables import Source
from diatom.corpus.texts import as_texts
from diatom.corpus.tokenizer import Tokenizer
from diatom.corpus.tokens import Tokens
from diatom.corpus.vocabulary import compute_length_limit, learn_terms
from diatom.errors import DiatomError, suggest
from diatom.isolation.gensim_client import call_gensim, is_gensim_installed

if TYPE_CHECKING:
    from gensim.corpora import Dictionary

_SHARES = (0.8, 0.1, 0.1)


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Reviews and plots, ready for a model. Build one with `read`, `builtin` or `load`.

    reviews: a row for each input review, in input order. `empty` flags one with no word of the
        vocabulary.
    plots: item_id, title and plot; it may have no rows.
    packed, packed_plots: their tokens, before the vocabulary cut.
    capitals: whether each of the reviews' tokens was written with a capital.
    foreign: whether each review is in a minority language. It keeps its row, and has no say in
        the vocabulary or in `Diatom`'s topics.
    valence: each class, from negative to positive, as a number from -1 to 1 (None if unknown).
    origin: the sources, the columns used, the label rule and the split, for a report to state;
        `groups`, the columns of `reviews` to group by; `column_uses`, what became of each input
        column; and `notes` on what was left out.
    """

    reviews: pd.DataFrame
    plots: pd.DataFrame
    packed: Tokens
    packed_plots: Tokens
    capitals: np.ndarray
    tokenizer: Tokenizer
    vocabulary: list[str]
    valence: dict[str, float | None]
    origin: dict[str, Any]
    foreign: np.ndarray

    @classmethod
    def read(
        cls,
        reviews: Source,
        plots: Source | None = None,
        *,
        columns: Mapping[str, str | None] | None = None,
        plot_columns: Mapping[str, str | None] | None = None,
        encoding: str = "utf-8-sig",
        rating_thresholds: Sequence[float] | None = None,
        label_order: Sequence[str] | None = None,
        date_order: str | None = None,
        export_date: str | None = None,
        by: str | Sequence[str] | None = None,
        mask_contacts: bool = False,
        vocabulary_size: int = 2000,
        split_by: str | None = None,
        split_shares: Sequence[float] = _SHARES,
        split_seed: int = 0,
        **rules: Any,
    ) -> Self:
        """Read reviews and, optionally, plots, each from a DataFrame or from files.

        Files are a path, a directory, a glob pattern or a list of them.

        columns, plot_columns: the column for a role, such as {"text": "Body"}; None turns a
            role off.
        rating_thresholds: the highest negative and the lowest positive rating. Giving them
            takes labels from the ratings even where there is a label column.
        label_order: the labels from most negative to most positive, if their names do not tell.
        date_order: "dmy", "mdy" or "ymd", for dates in figures whose column does not tell.
        export_date: the day from which dates such as "2 weeks ago" count, as in "2024-12-31".
        by: the columns to keep for grouping. By default those of a harmless kind, such as country.
        mask_contacts: mask e-mail addresses and telephone numbers in the texts, as reports do.
        split_by: "review" or "item", or one of two that respect a split column. Without such a
            column, "auto" splits by item if the items allow it, and "paper" splits by review.
            The default is "auto", or "paper" for a table with users and ratings, since a rating
            can only be predicted for an item that has training reviews.
        rules: the fields of `Tokenizer`, such as language and lemmatize.
        """
        for name in rules.keys() - Tokenizer().options().keys():
            known = [*Tokenizer().options(), *cls.read.__annotations__]
            raise DiatomError(f"Corpus.read has no option {name!r}. {suggest(name, known)}")
        if vocabulary_size < 1:
            raise DiatomError(f"vocabulary_size must be at least 1, not {vocabulary_size}.")
        tokenizer = Tokenizer(**rules)
        check_code(tokenizer.language)
        if tokenizer.pretokenized:  # a title or a heading is not among the user's tokens
            columns = dict.fromkeys(["title", "pros", "cons"]) | dict(columns or {})
        table = reading.read_reviews(
            pretokenized.as_table(reviews), columns, rating_thresholds, label_order, encoding,
            date_order, by, export_date,
        )  # fmt: skip
        labels = table.labels
        if table.has_tokens:
            tokenizer = replace(tokenizer, pretokenized=True)
        if tokenizer.stop_words is True and not tokenizer.pretokenized:
            check_language(table.rows["text"], tokenizer.language, table.name)
        origin: dict[str, Any] = {
            "source": table.name,
            "columns": table.columns,
            "column_uses": table.column_uses,
            "mask_contacts": mask_contacts,
            "encoding": encoding,
            "label_rule": labels.rule,
            "vocabulary_size": vocabulary_size,
            "groups": table.groups,
            "notes": table.notes,
        }
        plot_rows = pd.DataFrame(columns=list(reading.PLOT_ROLES))
        if plots is not None:
            plots, item_column = pretokenized.as_table(plots), table.columns.get("item_id", "")
            plot_table = reading.read_plots(plots, plot_columns or {}, encoding, item_column)
            origin["notes"] += plot_table.notes
            plot_rows = plot_table.rows
            origin |= {"plot_source": plot_table.name, "plot_columns": plot_table.columns}
        rows = table.rows
        if mask_contacts:
            rows["text"] = privacy.mask_contacts_in_column(rows["text"])
            plot_rows["plot"] = privacy.mask_contacts_in_column(plot_rows["plot"])
        option = split_by or ("paper" if {"user_id", "rating"} <= set(rows) else "auto")
        rows["split"], split_by = splits.choose_split(
            rows, option, split_shares, split_seed, table.name
        )
        if option == "auto" and split_by == "item":
            origin["paper_split"] = {"shares": list(split_shares), "seed": split_seed}
        rows = stored.with_arrow_text(rows[sorted(rows, key=_get_column_index)])
        del table  # it holds a second copy of the text
        unread = Tokens.pack([])
        corpus = cls(
            rows, stored.with_arrow_text(plot_rows), unread, unread, np.zeros(0), tokenizer, [],
            labels.valence, origin, np.zeros(len(rows), bool),
        )  # fmt: skip
        return corpus._with_split(rows["split"].to_numpy(), split_by)

    @classmethod
    def builtin(cls, name: str = "imdb", **options: Any) -> Self:
        """A built-in corpus, downloaded once: "imdb" or "snippets". Takes `read`'s options."""
        from diatom.corpus import builtin

        corpus = cls.read(*builtin.tables(name), **options)
        corpus.origin.update(source=f"built-in {name}", plot_source=f"built-in {name}")
        return corpus

    def resplit(self, by: str, shares: Sequence[float] = _SHARES, seed: int = 0) -> Self:
        """The same reviews under a new split, with the terms of its training rows."""
        corpus = self._with_split(splits.make_split(self.reviews, by, shares, seed), by)
        corpus.origin.pop("paper_split", None)
        return corpus

    def with_paper_split(self) -> Self:
        """Return the corpus split by review, as in the papers, if "auto" split it by item."""
        settings = self.origin.get("paper_split")
        return self.resplit("review", **settings) if settings else self

    def sample(self, size: int, seed: int = 0) -> Self:
        """At most `size` reviews, each in its part of the split, with their own terms."""
        if len(self) <= size:
            return self
        rows = self.reviews.sample(size, random_state=seed).sort_index(ignore_index=True)
        labels = set(rows.get("label", ()))
        valence = {label: value for label, value in self.valence.items() if label in labels}
        fewer = replace(self, reviews=rows, valence=valence)
        return fewer._with_split(rows["split"].to_numpy(), self.origin["split_by"])

    def tokenize(self, texts: Iterable[str]) -> list[list[str]]:
        """Token lists for other texts, by the same rules."""
        return self.tokenizer(as_texts(texts)).lists()

    def spelling(self, term: str) -> str:
        """`term` as the training reviews most often write it: "special effects", "TV"."""
        return self.tokenizer.spelling(term)

    def rows(self, *parts: str) -> np.ndarray:
        """The positions of the reviews in the named parts of the split."""
        for part in set(parts) - set(splits.PARTS):
            raise DiatomError(f"There is no split {part!r}. {suggest(part, splits.PARTS)}")
        return np.flatnonzero(self.reviews["split"].isin(parts))

    def sentences(self, rows: Iterable[int] | None = None) -> pd.DataFrame:
        """The sentences of the reviews at `rows` (all by default): row, start, end, sentence."""
        at = np.arange(len(self)) if rows is None else np.fromiter(rows, int)
        found = self.tokenizer.sentence_table(self.reviews["text"].iloc[at])
        found.insert(0, "row", at[found.pop("text_index")])
        return found

    def repeats_among(self, rows: np.ndarray) -> np.ndarray:
        """Whether each review at `rows` has the text of an earlier one of them."""
        return pd.Series(self.text_keys[rows]).duplicated().to_numpy()

    @cached_property
    def repeats(self) -> np.ndarray:
        """Whether each review has an earlier one's text, but for case, spacing and end marks.

        A repeat keeps its row, and counts once in the vocabulary and in `Diatom`'s topics.
        """
        return self.repeats_among(np.arange(len(self))) & (self.text_keys != hash(""))

    @cached_property
    def length_limit(self) -> int:
        """The length in characters past which one review could outweigh the rest of the corpus.

        A longer review has no say in the vocabulary, and its opinions are read up to this length.
        """
        return compute_length_limit(self.reviews["text"][~self.repeats])

    @cached_property
    def tokens(self) -> list[list[str]]:
        """A token list for each review, in running order, before the vocabulary cut."""
        return self.packed.lists()

    @cached_property
    def counts(self) -> sparse.csr_array:
        """Reviews by vocabulary."""
        return self.packed.counts(self.vocabulary)

    @cached_property
    def plot_counts(self) -> sparse.csr_array:
        """Plots by vocabulary."""
        return self.packed_plots.counts(self.vocabulary)

    @property
    def classes(self) -> list[str]:
        """The labels in use, from negative to positive."""
        return list(self.valence)

    @cached_property
    def label_ids(self) -> np.ndarray:
        """Each review's position in `classes`, or -1."""
        return self._positions("label", self.classes)

    @property
    def review_valence(self) -> np.ndarray:
        """Each review's sentiment from -1 to 1; NaN if it has no label, or its class no valence."""
        return np.array([*self.valence.values(), None], float)[self.label_ids]

    @cached_property
    def item_ids(self) -> np.ndarray:
        """A number for each review's item, or -1."""
        return self._positions("item_id", None)

    @cached_property
    def plot_ids(self) -> np.ndarray:
        """Each review's row in `plots`, or -1 if its item has no plot with words in it."""
        usable = self.plots["item_id"][self.plot_counts.sum(axis=1) > 0].dropna()
        return np.append(usable.index, -1)[self._positions("item_id", usable)].astype(np.int64)

    @cached_property
    def capital_share(self) -> np.ndarray:
        """How often each vocabulary word has a capital in training: near 1 for a name."""
        is_train = np.repeat(self.reviews["split"] == "train", np.diff(self.packed.offsets))
        capitalised = self.packed.ids[is_train & self.capitals]
        tally = replace(self.packed, ids=capitalised, offsets=np.array([0, len(capitalised)]))
        uses = (self.reviews["split"] == "train").to_numpy() @ self.counts
        return tally.counts(self.vocabulary).toarray()[0] / np.maximum(uses, 1)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of everything that a model or a metric can read from this corpus."""
        return stored.compute_fingerprint(self)

    def save(self, folder: storage.PathLike) -> None:
        """Write the corpus as Parquet, safetensors and JSON. Loading it needs no spaCy."""
        stored.write(self, folder)

    @classmethod
    def load(cls, folder: storage.PathLike) -> Self:
        return cls(**stored.read(folder))

    def to_gensim(self, *parts: str) -> tuple[list[list[tuple[int, int]]], Dictionary]:
        """gensim's corpus and dictionary, for the named parts of the split or else every review.

        Each review has a bag of words, which may be empty. A term's id is its place in
        `vocabulary`.
        """
        if not is_gensim_installed():
            raise DiatomError(
                "Corpus.to_gensim needs gensim in this environment, and PyPI has no build for "
                "Python 3.14 or later. Install the kit with: conda env create -f environment.yml"
            )
        counts = self.counts[self.rows(*parts)] if parts else self.counts
        return call_gensim(
            "build_bags_and_dictionary",
            counts=(counts.data, counts.indices, counts.indptr),
            vocabulary=self.vocabulary,
        )

    def __len__(self) -> int:
        return len(self.reviews)

    def __repr__(self) -> str:
        parts = ", ".join(f"{len(self.rows(part)):,} {part}" for part in splits.PARTS)
        return (
            f"Corpus of {len(self):,} reviews ({parts}) and {len(self.plots):,} plots, with "
            f"{len(self.vocabulary):,} words; labels: {', '.join(self.classes) or 'none'}"
        )

    def _repr_html_(self) -> str:
        head = self.reviews.head()
        head = head.assign(text=head["text"].str.replace(r"(?s)(.{150}).+", r"\1…", regex=True))
        return (  # the classes keep JupyterLab from reading $x$ as a formula
            f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(repr(self))}. '
            f"{escape(self.origin['label_rule'])}</p>{head.to_html(index=False, na_rep='')}</div>"
        )

    @cached_property
    def text_keys(self) -> np.ndarray:
        """A number for each review, which repeats share. A text of marks alone keeps them."""
        plain = ("".join(text.lower().split()) for text in self.reviews["text"])
        return np.fromiter((hash(t.strip(string.punctuation) or t) for t in plain), np.int64)

    def _positions(self, column: str, among: Iterable[str] | None) -> np.ndarray:
        if column not in self.reviews:
            return np.full(len(self), -1)
        cells = self.reviews[column]
        return pd.Index(cells.dropna().unique() if among is None else among).get_indexer(cells)

    def _with_split(self, split: np.ndarray, by: str) -> Self:
        # Everything is learnt from the training rows, in which repeats count once.
        texts, rows = self.reviews["text"], np.flatnonzero(split == "train")
        is_too_long = texts.str.len().to_numpy()[rows] > self.length_limit
        rows = rows if is_too_long.all() else rows[~is_too_long]
        terms = learn_terms(
            self.tokenizer, texts, rows[~self.repeats_among(rows)], self.origin["vocabulary_size"]
        )
        if not terms.vocabulary:
            raise DiatomError(
                f"{self.origin['source']}: the {len(rows):,} training reviews hold no words once "
                "stop words and short words are removed. Check the text column and the language."
            )
        corpus = replace(
            self,
            reviews=self.reviews.assign(split=split),
            packed_plots=terms.tokenizer(self.plots["plot"]),
            **terms._asdict(),
            origin=self.origin | {"split_by": by},
        )
        vars(corpus)["text_keys"] = self.text_keys  # the texts are the same
        corpus.reviews["empty"] = np.diff(corpus.counts.indptr) == 0
        return corpus


def _get_column_index(name: str) -> int:
    """The roles come in their fixed order, and the groups after them."""
    return [*STORED_ROLES, name].index(name)
