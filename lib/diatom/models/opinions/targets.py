"""The things that a corpus's reviewers judge, gathered into groups of like terms.

A target is a term that is judged directly, carries no verdict itself, and keeps company of its own:
"battery", and not "great" or "thing".
"""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np

from diatom.corpus import Tokenizer
from diatom.corpus.arrays import unit_rows
from diatom.corpus.text import mend, word_set
from diatom.models.opinions.readers import vader
from diatom.models.opinions.sample import Sample
from diatom.models.opinions.seeds import OTHER, OVERALL

# For each language: the words that come before a noun, and those of them that point at the item.
_DETERMINERS = {
    "en": ("the|my|our|their|its|his|her|no|your", "this|these"),
    "de": ("der|die|das|den|dem|meine?|unsere?|keine?", "diese[rsm]?"),
    "es": ("el|la|los|las|mis?|sus?|del", "este|estas?|estos"),
    "fr": ("le|la|les|mon|ma|mes|notre|du", "ce|cet|cette|ces"),
    "it": ("il|lo|la|i|gli|le|del|della", "quest[oai]"),
    "nl": ("de|het|mijn|onze|geen", "deze|dit"),
    "pt": ("os?|as?|meu|minha|do|da", "est[ea]|ess[ea]"),
}
_PHRASE = r"((?:(?!(?:so|by|to|of|in|on|at|for|and|is|was|it|this|as)\b)[\w-]+ ){0,2}?[\w-]+)"
_BE = "is|was|are|were"
# In English a noun ends its phrase, which a mark, a verb or a small word follows.
_END = rf"(?= ?(?:[.,;!?]|$)| (?:{_BE}|has|had|have|in|of|and|to|on|for|that|at|with|but|\w+n't)\b)"
_VERDICTS = (
    "good|great|bad|poor|excellent|terrible|awful|nice|best|worst|amazing|horrible|fantastic|fine"
    "|wonderful|decent|perfect|lovely|weak|better|beautiful|superb|too (?:many|much)|lack of|fix"
    "|love the|hate the|like the"
)
_JUDGED = rf"\b(?:(?:{_VERDICTS}) {_PHRASE}{_END}|the {_PHRASE} (?:{_BE})\b)"
_FAILING = r"\b(?:keeps?|kept|always|constantly|won't|can't|cannot|unable to) ([\w-]+)"
#: Nouns that are judged in reviews of anything, and name no part of it.
_EMPTY = word_set(
    """thing stuff way time day night week weekend month year morning evening afternoon hour minute
    moment today problem issue complaint drawback downside flaw review reviewer star rating point
    reason fact opinion impression idea thought mind lot bit rest kind sort type part end people
    person guy man woman friend wife husband son daughter family life world experience visit trip
    stay expectation difference result chance question matter sense need use job deal purchase
    choice option list number potential start effort example piece work luck alternative touch
    asap"""
)
_MOST_TARGETS = 250
# Each pair is a share of a term's uses: up to the first it counts as no target, and from the second
# in full. They are its uses as a noun, and as the subject of a verdict.
_NOUN, _DIRECT = (0.1, 0.3), (0.02, 0.2)
_INDIRECT = 0.25  # what a noun still counts for that is never the subject of a verdict
_PARTICULAR = (0.55, 0.9)  # the same for its company, against that of the median target
# A noun names the item from a share of its uses after "this", if a share of the clauses has it.
_NAMES_ITEM = (0.09, 0.004), (0.03, 0.06)
_FAULT = 0.15, 1.0  # the share of uses after "keeps" or "can't", and the company, of "crash"
_VERB = 0.4  # what such a verb counts for, so that a group takes the name of a noun if it has one
_WHOLE = (0.3, 0.5)  # the share of its clauses that judge the item as a whole: few, and too many
_LOADED = 2.0  # a word with this valence in the lexicon, of at most 4, is a verdict
_APART = 0.76, 0.92  # the cosine distances at which two groups stay apart: as a rule, and always
_COVERED = 0.75  # the share of the targets' weight that a given number of groups is to hold
_GRAMMAR = 0.005  # the share of terms that follow a determiner, under which a text is keywords
_ONE_SIDED = 0.6  # with no grammar to go by, a term whose clauses have this mean tone is a verdict


@dataclass(frozen=True, eq=False)
class Targets:
    """For each term of a sample. weight: how much it is judged, and 0 if it is no target.

    company: the sum of its clauses' vectors. vectors: that, together with its own meaning.
    names_item: it is what the reviews are of, as "film" or "hotel".
    """

    weight: np.ndarray
    vectors: np.ndarray
    company: np.ndarray
    names_item: np.ndarray

    @classmethod
    def find(cls, sample: Sample, tokenizer: Tokenizer) -> Self:
        n = sample.spread
        company = sample.uses.T @ unit_rows(sample.kinds(sample.subjects(sample.vectors)))
        # The root of the mean cosine between two of a term's clauses.
        particular = np.sqrt(((company**2).sum(axis=1) - n).clip(0) / np.maximum(n * (n - 1), 1))
        fitness, after_this, failing = _by_grammar(sample, tokenizer)
        weight = (sample.uses.T @ sample.opinion) * sample.mean_by_term(sample.opinion) ** 2
        weight[np.isin(sample.terms, (OTHER, OVERALL))] = 0
        if not (weight * fitness).any():
            fitness = np.ones(len(n))
        spread = n / len(sample.reviews)
        names_item = np.any([(after_this > a) & (spread > b) for a, b in _NAMES_ITEM], axis=0)
        leading = np.argsort(-weight * fitness)[: min(_MOST_TARGETS, np.count_nonzero(fitness))]
        particular /= max(np.median(particular[leading]), 1e-9)
        is_fault = (failing > _FAULT[0]) & (particular > _FAULT[1])
        weight *= np.maximum(fitness, is_fault * _VERB)
        weight *= np.interp(sample.mean_by_term(sample.overall), _WHOLE, (1, 1e-3))
        weight *= np.interp(particular, _PARTICULAR, (1e-3, 1))
        weight[names_item & (np.count_nonzero(weight) > names_item.sum())] = 0
        weight[np.argsort(-weight, kind="stable")[_MOST_TARGETS:]] = 0
        own = unit_rows(sample.kinds(sample.term_vectors))
        own = unit_rows(own - np.average(own, 0, np.sqrt(weight) + 1e-9))
        return cls(weight, unit_rows(own + unit_rows(company)), company, names_item & (weight == 0))

    def groups(self, n_groups: int | None = None) -> list[np.ndarray]:
        """Positions of terms, the weightiest group and term first.

        With `n_groups`, groups are merged until so many of them hold most of the weight, but
        never so far that one name would stand for unlike things.
        """
        from scipy.cluster.hierarchy import cut_tree, linkage

        terms = np.argsort(-self.weight, kind="stable")[: np.count_nonzero(self.weight)]
        if len(terms) < 2:
            return [terms] * len(terms)
        distance = np.clip(1 - self.vectors[terms] @ self.vectors[terms].T, 0, None)
        tree = linkage(distance[np.triu_indices(len(terms), 1)], "average")
        fewest = min(n_groups or 0, len(terms))
        finest, coarsest = (max(1 + np.sum(tree[:, 2] > far), fewest) for far in _APART)
        for member in cut_tree(tree).T[len(terms) - finest : len(terms) - coarsest + 1]:
            weights = np.bincount(member, self.weight[terms])
            if np.sort(weights)[::-1][:n_groups].sum() >= _COVERED * weights.sum():
                break
        return [terms[member == group] for group in np.argsort(-weights, kind="stable")]

    def leader(self, terms: np.ndarray) -> int:
        """The term to call a group by: much judged, and close to all the others."""
        weights = np.sqrt(self.weight[terms])
        closeness = self.vectors[terms] @ unit_rows(weights[None] @ self.vectors[terms])[0]
        return terms[(weights * closeness.clip(min=0) ** 2).argmax()]

    def company_of(self, terms: np.ndarray) -> np.ndarray:
        """The direction of the clauses that hold `terms`. A common term counts for more."""
        sums = self.company[terms]
        return unit_rows(np.linalg.norm(sums, axis=1)[None] ** 0.5 @ unit_rows(sums))[0]


def _by_grammar(sample: Sample, tokenizer: Tokenizer) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each term: from 0 to 1, how much it is used like a target; and the shares of its uses
    that follow "this", and that tell of a failure."""
    nothing = np.zeros(len(sample.terms))
    is_english = tokenizer.language == "en"
    is_telling = np.array([not (is_english and _is_empty_or_loaded(t)) for t in sample.terms])
    unparsed = 1.0 * is_telling * (np.abs(sample.mean_by_term(sample.tone)) < _ONE_SIDED)
    if tokenizer.language not in _DETERMINERS:
        return unparsed, nothing, nothing
    text = mend("\n".join(sample.survey)).lower()

    def share(pattern: str) -> np.ndarray:
        """Of each term's uses, those in which it ends the phrase that `pattern` captures."""
        found = Counter(m[m.lastindex or 0] for m in re.finditer(pattern, text, re.MULTILINE))
        heads: Counter[str] = Counter()
        for terms, uses in zip(tokenizer(found).lists(), found.values(), strict=True):
            heads.update(dict.fromkeys(terms[-1:], uses))
        return np.array([heads[term] for term in sample.terms]) / (sample.survey_spread + 3)

    phrase = _PHRASE + _END if is_english else r"(\w+)"
    plain, after_this = (share(rf"\b(?:{d}) {phrase}") for d in _DETERMINERS[tokenizer.language])
    if np.average(plain, weights=sample.survey_spread + 1e-9) < _GRAMMAR:
        return unparsed, nothing, nothing
    if not is_english:
        return np.interp(plain + after_this, _NOUN, (0, 1)), after_this, nothing
    direct = share(_JUDGED)
    fitness = np.interp(plain + after_this + direct.clip(max=2 * plain), _NOUN, (0, 1))
    fitness *= np.interp(direct, _DIRECT, (_INDIRECT, 1))
    return fitness * is_telling, after_this * is_telling, share(_FAILING) * is_telling


def _is_empty_or_loaded(term: str) -> bool:
    is_loaded = abs(vader().lexicon.get(term.rpartition("_")[2], 0)) >= _LOADED
    return is_loaded or not _EMPTY.isdisjoint((term, term.removesuffix("s")))
