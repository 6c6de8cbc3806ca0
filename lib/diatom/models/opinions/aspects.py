"""What a clause is about, learnt with no labelled sentence. The miner and VALTA both use it.

Each aspect starts from seed terms: the user's, or a group of targets (targets.py). The clauses
that hold a seed train a classifier, which finds more terms; their clauses train the final one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax
from threadpoolctl import threadpool_limits

from diatom.corpus import Corpus, Tokenizer
from diatom.corpus.arrays import membership
from diatom.corpus.phrases import JOINER
from diatom.models.opinions.readers import Reader
from diatom.models.opinions.sample import Sample, joined
from diatom.models.opinions.seeds import OVERALL, Seeds, find_overall, seed_terms
from diatom.models.opinions.targets import Targets
from diatom.models.opinions.weights import NEVER

_MOST_ASPECTS, _MOST_RIVALS = 20, 12  # a rival is a class that stands for "other"
_LEAST_ASPECT, _LEAST_RIVAL = 0.012, 0.004  # shares of the targets' weight
_BELONGS = 0.24  # the cosine from which a group of targets is part of an aspect that the user names
_ALIKE = 0.4  # and of one that was found, whose name covers less
_SURE_TERM = 0.7  # the evidence from which a term labels the clauses that hold it
_NO_TERM = 0.6  # and under which it names no aspect
_SHARPNESS = 3, 2  # of a clause's logits and a term's, since the first classifier is too unsure
_PRIOR_USES = 3  # a term's own meaning counts as this many of its clauses
_CLASS_SIZE = 300  # clauses that each class counts as at least, so that small corpora learn too
_PRIOR = 0.5  # the power of the classes' frequencies in the classifier
_WHOLE = 0.25, 0.8  # the chance of "on the whole item" that a general clause needs: seeded, and not
# What is added to a clause's logits: for its most telling term; for the clause before it in its
# sentence; and for the general aspect, plainly and times the log-odds of "on the whole item".
_TERM, _CARRY, _GENERAL_BIAS, _GENERAL_ODDS = 1.0, 2.0, 1.0, 0.3
_LEARNT = 0.8  # the evidence of a term that was learnt, against one that the user gave
_FLOOR = 0.45  # found aspects are narrow, so a guess among them is often wrong
_VAGUE = -0.5  # the log-odds of "on the whole item" from which a clause with no aspect is general
# Around these log-odds the floor rises to 1, since a bare "Nice" is about no part of the item.
_PLAINLY_WHOLE, _STEEP = 2.5, 2.0
_NAMED = 0.5, 0.85  # the evidence from which a term names an aspect: at all, and surely
_SECOND, _POSSIBLE = 0.3, 0.01  # the chances that a further aspect needs: unnamed, and surely named
_RIVAL = 2.5  # taken from a rival's logit, as far as no term names it
_LISTED = 15  # words kept to show an aspect


class Assigned(NamedTuple):
    has: np.ndarray  # clauses by the aspects and then "other": whether it is about each
    fit: np.ndarray  # the chance that a clause is about one of those
    is_vague: np.ndarray  # it names no aspect, and none is likely


@dataclass(frozen=True, eq=False)
class Aspects:
    """A classifier with a class for each aspect, and further ones that all stand for "other".

    names: of the aspects. words: the telling words of each, and last those of "other".
    general: the class for opinions on the item as a whole, or -1.
    floor: the chance under which a clause that names no aspect gets none.
    evidence: terms by classes, from 0 to 1. term_vectors: a sample's `own_vectors`.
    """

    names: list[str]
    words: list[list[str]]
    general: int
    floor: float
    weights: np.ndarray
    bias: np.ndarray
    tokenizer: Tokenizer
    terms: list[str]
    evidence: np.ndarray
    term_vectors: np.ndarray

    @classmethod
    def fit(
        cls, corpus: Corpus, reader: Reader, given: Seeds | int | None, seed: int
    ) -> tuple[Self, list[str]]:
        """The classifier, and notes for the user.

        given: seed words by aspect, or the number of aspects to find, or None to let the data say.
        """
        tokenizer, seeds = seed_terms(given if isinstance(given, Mapping) else {}, corpus.tokenizer)
        wanted = [term for terms in seeds.values() for term in terms]
        sample = Sample.draw(corpus, tokenizer, reader, wanted, seed)
        targets = Targets.find(sample, tokenizer)
        if isinstance(given, Mapping):
            names, (classes, general) = list(seeds), _seeded(sample, targets, seeds)
        else:
            names, classes, general = _found(sample, targets, tokenizer, given)
        weights, bias, evidence = _learn(sample, classes, general)
        listed = _listed(sample, evidence, len(names))
        evidence *= np.where(np.isin(sample.terms, wanted), 1, _LEARNT)[:, None]
        if general >= 0:
            evidence[:, general] = 0  # "this place has great pizza" is about the pizza
        unseen = [t for t in wanted if not sample.survey_spread[_holding(sample.terms, t)].any()]
        spelt = ", ".join(unseen).replace(JOINER, " ")
        notes = [f"The reviews seldom or never use these seed words: {spelt}."] * bool(unseen)
        if isinstance(given, int) and len(names) < given:
            notes.append(f"The reviews give {len(names)} aspects, and not the {given} asked for.")
        fitted = cls(
            names, [[tokenizer.spelling(term) for term in terms] for terms in listed], general,
            0 if seeds else _FLOOR, weights, bias, tokenizer, sample.terms, evidence,
            sample.own_vectors,
        )  # fmt: skip
        return fitted, notes

    def assign(
        self,
        clauses: Sequence[str],
        meaning: np.ndarray | None,
        overall: np.ndarray,
        sentences: np.ndarray,
    ) -> Assigned:
        """The aspects of each clause. The arguments are those of `chances`."""
        chances, named = self.chances(clauses, meaning, overall, sentences)
        rows, best, other = np.arange(len(chances)), chances.argmax(axis=1), len(self.names)
        general = self.general if 0 <= self.general < other else other
        floor = self.floor + (1 - self.floor) * expit(_STEEP * (overall - _PLAINLY_WHOLE))
        is_vague = (named[rows, best] < _NAMED[0]) & (chances[rows, best] < floor)
        is_vague &= (best != self.general) | bool(self.floor)
        has = (chances > _SECOND) | ((named > _NAMED[1]) & (chances > _POSSIBLE))
        needs_name = (best == other) | bool(self.floor)
        has &= (named > _NAMED[0]) & ~is_vague[:, None] | ~needs_name[:, None]
        has[:, other] = False
        whole = expit(overall - _VAGUE)
        has[rows, np.where(is_vague, np.where(whole > 0.5, general, other), best)] = True
        has[:, other] &= ~has[:, :other].any(axis=1)
        fit = np.where(is_vague, np.maximum(whole, 1 - whole), (chances * has).sum(axis=1))
        return Assigned(has, fit, is_vague)

    def chances(
        self,
        clauses: Sequence[str],
        meaning: np.ndarray | None,
        overall: np.ndarray,
        sentences: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Clauses by the aspects and then OTHER; and likewise how surely a term names each.

        meaning: the encoder's vectors. overall: as in `Judged`.
        sentences: a number for each clause's sentence.
        """
        uses = self.tokenizer(clauses).counts(self.terms).sign()
        vectors = joined(uses @ self.term_vectors, meaning)
        named = _strongest(uses, self.evidence)
        logits = vectors @ self.weights.astype(float) + self.bias + _TERM * named**2
        # The rivals are many and narrow, so together they would win most clauses that name nothing.
        is_rival = np.arange(logits.shape[1]) >= max(len(self.names), self.general + 1)
        logits -= _RIVAL * is_rival * (1 - named)
        if self.general >= 0:
            logits[:, self.general] += _GENERAL_BIAS + _GENERAL_ODDS * overall
        follows = np.flatnonzero(sentences[1:] == sentences[:-1])
        logits[follows + 1] += _CARRY * softmax(logits[follows], axis=1)
        aspect = np.arange(logits.shape[1]).clip(max=len(self.names))
        into = membership(aspect, len(self.names) + 1).T
        chances = np.exp(logits - logits.max(axis=1, keepdims=True)) @ into
        return chances / chances.sum(axis=1, keepdims=True), named @ into


def _holding(terms: list[str], seed: str) -> list[int]:
    """The seed itself, and the phrases that it is part of."""
    return [at for at, term in enumerate(terms) if seed == term or seed in term.split(JOINER)]


def _seeded(sample: Sample, targets: Targets, seeds: Seeds) -> tuple[list[np.ndarray], int]:
    """The seed terms of each class, and which is the general one."""
    exact, classes = {term for terms in seeds.values() for term in terms}, []
    for terms in seeds.values():
        held = {at for term in terms for at in _holding(sample.terms, term)}
        own = [at for at in held if sample.terms[at] in terms or sample.terms[at] not in exact]
        classes.append(np.sort(own))
    general = list(seeds).index(name) if (name := find_overall(seeds)) else -1
    taken = np.concatenate(classes)
    rivals = _share_out(targets, targets.groups(), classes, general, _BELONGS)
    if general < 0 and sample.overall.any():
        general = len(classes)
        classes.append(np.setdiff1d(np.flatnonzero(targets.names_item), taken))
    return classes + rivals, general


def _found(
    sample: Sample, targets: Targets, tokenizer: Tokenizer, number: int | None
) -> tuple[list[str], list[np.ndarray], int]:
    """The aspects' names, the seed terms of each class, and which is the general one."""
    has_general = bool(sample.overall.any()) and number != 1
    wanted = number and number - has_general
    groups = targets.groups(wanted)
    classes = groups[: wanted or min(len(_weighty(targets, groups, _LEAST_ASPECT)), _MOST_ASPECTS)]
    names = [tokenizer.spelling(sample.terms[targets.leader(group)]) for group in classes]
    rivals = _share_out(targets, groups[len(classes) :], classes, -1, _ALIKE)
    general = len(classes) if has_general else -1
    if has_general:
        names.append(OVERALL)
        classes.append(np.flatnonzero(targets.names_item))
    return names, classes + rivals, general


def _share_out(
    targets: Targets, groups: list[np.ndarray], classes: list[np.ndarray], general: int, bar: float
) -> list[np.ndarray]:
    """Add each group to the class that it is most like. Returns the groups that are like none."""
    taken, rivals = np.concatenate(classes), []
    centres = np.array([targets.company_of(terms) for terms in classes])
    for group in _weighty(targets, groups, _LEAST_RIVAL):
        likeness, free = centres @ targets.company_of(group), group[~np.isin(group, taken)]
        if likeness[nearest := likeness.argmax()] < bar:
            rivals += [group] * (len(free) == len(group))
        elif nearest != general:
            # A group may straddle two aspects, so each of its terms must be nearest to this one.
            free = free[(targets.company[free] @ centres.T).argmax(axis=1) == nearest]
            classes[nearest] = np.append(classes[nearest], free)
    return rivals[:_MOST_RIVALS]


def _weighty(targets: Targets, groups: list[np.ndarray], share: float) -> list[np.ndarray]:
    return [g for g in groups if targets.weight[g].sum() >= share * targets.weight.sum()]


def _learn(
    sample: Sample, classes: list[np.ndarray], general: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The classifier's weights and bias, and each term's evidence for each class."""
    seeds = np.zeros((len(sample.terms), len(classes)), np.float32)
    for number, listed in enumerate(classes):
        seeds[listed, number] = 1
    clauses = sample.subjects(sample.vectors)
    terms = sample.subjects(sample.term_vectors)
    weights, bias = _regress(sample, clauses, terms, seeds, seeds, general)

    # A term is evidence of a class if both its own meaning and its clauses point there.
    by_meaning = softmax(_SHARPNESS[1] * terms @ weights, axis=1)
    logits = _SHARPNESS[0] * (clauses @ weights + bias) + 2 * _strongest(sample.uses, seeds)
    chances = softmax(logits, axis=1)
    by_company = sample.uses.T @ chances / np.sqrt(chances.mean(axis=0) + 1e-9)
    by_company *= (sample.spread / by_company.sum(axis=1).clip(min=1e-9))[:, None]
    by_company = (by_company + _PRIOR_USES * by_meaning) / (sample.spread[:, None] + _PRIOR_USES)
    evidence = np.sqrt(by_company * by_meaning) * (np.arange(len(classes)) != general)
    evidence = np.where(seeds.any(axis=1, keepdims=True), seeds, evidence).astype(np.float32)

    weights, bias = _regress(sample, clauses, terms, seeds, evidence, general)
    centre, projection = sample.toneless
    weights = projection @ weights
    return np.ascontiguousarray(weights, np.float32), bias - centre @ weights, evidence


def _regress(
    sample: Sample,
    clauses: np.ndarray,
    terms: np.ndarray,
    seeds: np.ndarray,
    evidence: np.ndarray,
    general: int,
) -> tuple[np.ndarray, np.ndarray]:
    """A logistic regression on the clauses whose terms name one class, and on the seeds alone."""
    from sklearn.linear_model import LogisticRegression

    strongest = _strongest(sample.uses, evidence)
    named = strongest > _SURE_TERM
    if general >= 0:  # the last resort, for clauses that name nothing else
        is_general = sample.overall > _WHOLE[1]
        if seeds[:, general].any():
            is_general = named[:, general] & (sample.overall > _WHOLE[0])
        strongest[:, general] = 0
        named[:, general] = is_general & (strongest.max(axis=1) < _NO_TERM)
    rows, (seed, seed_class) = np.flatnonzero(named.sum(axis=1) == 1), np.nonzero(seeds)
    labels = np.append(named[rows].argmax(axis=1), seed_class)
    weight = np.append(sample.opinion[rows], np.ones(len(seed)))
    seen, sizes = np.unique(labels), np.bincount(labels, weight)
    weights, bias = np.zeros((clauses.shape[1], seeds.shape[1])), np.full(seeds.shape[1], NEVER)
    bias[seen] = 0
    if len(seen) > 1:
        weight *= max(sizes[seen].mean(), _CLASS_SIZE) / sizes[labels]
        fitted = LogisticRegression(tol=1e-3, max_iter=200)
        with threadpool_limits(1):  # NumPy's threads and SciPy's would wait for each other
            fitted.fit(np.vstack([clauses[rows], terms[seed]]), labels, weight)
        chosen = seen[-len(fitted.coef_) :]  # two classes get one row, for the second
        weights[:, chosen], bias[chosen] = fitted.coef_.T, fitted.intercept_
    logits, prior = clauses @ weights + bias, np.zeros(len(bias))
    for _ in range(3):  # steps of EM for the classes' frequencies (Saerens et al. 2002)
        prior = np.log(np.average(softmax(logits + prior, axis=1), 0, sample.opinion) + 1e-9)
    return weights, bias + _PRIOR * prior


def _strongest(uses: sparse.csr_array, evidence: np.ndarray) -> np.ndarray:
    """Clauses by classes: the highest evidence among each clause's terms."""
    found, has_terms = np.zeros((uses.shape[0], evidence.shape[1])), np.diff(uses.indptr) > 0
    if has_terms.any():
        found[has_terms] = np.maximum.reduceat(evidence[uses.indices], uses.indptr[:-1][has_terms])
    return found


def _listed(sample: Sample, evidence: np.ndarray, n_named: int) -> list[list[str]]:
    """For each aspect and then for OTHER, its most used terms among those that tell it."""
    by_aspect = np.column_stack([evidence[:, :n_named], evidence[:, n_named:].sum(axis=1)])
    use = (by_aspect > _SURE_TERM) * by_aspect**4 * (sample.uses.T @ sample.opinion + 1e-3)[:, None]
    order = np.argsort(-use, axis=0, kind="stable")[:_LISTED].T
    return [[sample.terms[at] for at in row if use[at, n]] for n, row in enumerate(order)]
