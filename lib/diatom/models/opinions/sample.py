"""The clauses that aspects are learnt from, with a vector for each clause and for each term."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from diatom.corpus import Corpus, Tokenizer
from diatom.corpus.arrays import membership, unit_rows
from diatom.corpus.language import is_foreign
from diatom.errors import DiatomError
from diatom.models.opinions.clauses import clause_table
from diatom.models.opinions.head import OVERALL, head_for
from diatom.models.opinions.polarity import questions
from diatom.models.opinions.readers import Reader
from diatom.models.opinions.word_vectors import term_vectors, word_vectors

_SURVEYED = 5_000_000  # characters whose words are counted
_READ = 12_000  # clauses that the reader gets
_OPENING = 3000  # characters of one review, so that the sample holds many reviewers
_MOST_TERMS = 4000
_FEWEST_USES = 3  # of a term in the sample; with fewer it has no company to be known by
_OWN = 0.3  # the length of a vector from the corpus, against the encoder's
_SMALL = 1000  # clauses, under which every term counts


@dataclass(frozen=True, eq=False)
class Sample:
    """Shapes: N clauses in running order, V terms, D dimensions.

    survey: a wider sample of the clauses, as text. survey_spread: (V,) how many have a term.
    reviews: (N,) each clause's review.
    uses: (N, V), 1 where a clause has a term. vectors: (N, D). term_vectors: (V, D).
    own_vectors: the part of those that comes from the corpus, whose sum stands for a clause.
    opinion, overall: (N,) the chances that it is an opinion, and about the item as a whole.
    tone: (N,) from -1 for a complaint to 1 for praise.
    """

    survey: pd.Series
    survey_spread: np.ndarray
    reviews: np.ndarray
    terms: list[str]
    uses: sparse.csr_array
    vectors: np.ndarray
    term_vectors: np.ndarray
    own_vectors: np.ndarray
    opinion: np.ndarray
    overall: np.ndarray
    tone: np.ndarray

    @classmethod
    def draw(
        cls, corpus: Corpus, tokenizer: Tokenizer, reader: Reader, wanted: list[str], seed: int
    ) -> Self:
        """From distinct training reviews drawn at random. The terms `wanted` are always kept."""
        table = _survey(corpus, seed)
        tokens, reviews = tokenizer(table["clause"]), table["text_index"].to_numpy()
        everything = tokens.counts(tokens.words).sign()
        size = min(len(table), _READ if reader.encoder else 4 * _READ)
        spread = everything.sum(axis=0)
        order = np.argsort(-spread, kind="stable")[:_MOST_TERMS]
        order = order[spread[order] >= (_FEWEST_USES if size > _SMALL else 1)]
        terms = list(dict.fromkeys([*(tokens.words[at] for at in order), *wanted]))
        if not terms:
            raise DiatomError("The training reviews hold no words to find aspects from.")
        uses, clauses = tokens.counts(terms).sign(), table["clause"][:size].tolist()
        rough = reader.without_classifier()
        reading = rough.read(clauses)
        by_sentence = membership(table["sentence_index"]) @ uses
        first = table.drop_duplicates("sentence_index")["text_index"].to_numpy()
        own = term_vectors(by_sentence, word_vectors(by_sentence, first, seed))
        vectors = joined(uses[:size] @ own, reading.meaning)
        spelt = [tokenizer.spelling(term) for term in terms]
        by_term = joined(own, reader.meaning(spelt) if reader.encoder else None)
        opinion, overall, tone = np.ones(size), np.zeros(size), np.zeros(size)
        if rough.knows_polarity:
            logits = head_for(rough).logits(reading)
            story, judges, favours = questions(logits).T
            opinion, tone = expit(-story) * expit(judges), np.tanh(favours + reading.tone / 2)
            overall = expit(logits[:, OVERALL])
        return cls(
            table["clause"], uses.sum(axis=0), reviews[:size], terms, uses[:size], vectors, by_term,
            own, opinion, overall, tone,
        )  # fmt: skip

    @cached_property
    def spread(self) -> np.ndarray:
        """(V,) the number of clauses that have each term."""
        return self.uses.sum(axis=0)

    @cached_property
    def toneless(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean vector, and a projection that takes the direction of praise out of a vector, so
        that what is judged is decided apart from the judgement."""
        centre = self.vectors.mean(axis=0)
        direction = unit_rows((self.tone - self.tone.mean())[None] @ (self.vectors - centre))
        return centre, np.eye(len(centre), dtype=np.float32) - direction.T @ direction

    def subjects(self, vectors: np.ndarray) -> np.ndarray:
        centre, projection = self.toneless
        return (vectors - centre) @ projection

    def kinds(self, vectors: np.ndarray) -> np.ndarray:
        """The encoder's part of `vectors`, if they have one. It knows that tacos and cake are both
        food, where a corpus only knows that they are never served together."""
        own = self.own_vectors.shape[1]
        return vectors[:, own:] if vectors.shape[1] > own else vectors

    def mean_by_term(self, values: np.ndarray, prior: float = 3) -> np.ndarray:
        """For each term, the mean of `values` over its clauses and `prior` average ones."""
        sums = self.uses.T @ values + prior * values.mean(axis=0)
        return (sums.T / (self.spread + prior)).T


def joined(own: np.ndarray, meaning: np.ndarray | None) -> np.ndarray:
    """Vectors from the corpus's own words, beside the encoder's if there is one."""
    return unit_rows(own) if meaning is None else np.hstack([_OWN * unit_rows(own), meaning])


def _survey(corpus: Corpus, seed: int) -> pd.DataFrame:
    language, rng = corpus.tokenizer.language, np.random.default_rng(seed)
    texts = corpus.reviews["text"].iloc[rng.permutation(corpus.rows("train"))].drop_duplicates()
    texts = texts[texts.str.len().clip(upper=_OPENING).cumsum() <= _SURVEYED].str[:_OPENING]
    if 2 * (foreign := is_foreign(texts, language)).sum() < len(texts):
        texts = texts[~foreign]
    return clause_table(texts, language)
