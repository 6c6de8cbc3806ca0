"""The opinion miner: a clause's aspect (aspects.py) and polarity (polarity.py), decided apart."""

from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from diatom.corpus import Corpus
from diatom.corpus.texts import index_of
from diatom.errors import DiatomError
from diatom.models.base import listed
from diatom.models.opinions.aspects import Aspects
from diatom.models.opinions.clauses import clause_table
from diatom.models.opinions.edits import AspectEdits, assign_by_seed_words, relabel_opinions
from diatom.models.opinions.parts import in_parts, joined, shifted
from diatom.models.opinions.polarity import Polarity, settled
from diatom.models.opinions.readers import Reader, check_name
from diatom.models.opinions.seeds import (
    OTHER,
    OVERALL,
    Seeds,
    checked,
    find_overall,
    seed_terms,
    takes_aspects,
)
from diatom.models.opinions.training import TrainingText
from diatom.models.opinions.weights import FAVOURS
from diatom.models.state import learnt
from diatom.models.transforming import Transforming

_VAGUE = 0.6  # how much higher the bar is for a clause that does not say what it judges
_CLEAR = 0.6  # the weight of a clear sign, in getting a clause over its blend's bar

Found = tuple[pd.DataFrame, np.ndarray]  # opinions, and whether each text was left unread


@takes_aspects
@dataclass(kw_only=True, eq=False)
class OpinionMiner(Transforming):
    """Finds each opinion in a review: its clause, what it is about, and whether it is praise.

    aspects: a few seed words for each, as in {"price": ["price", "cheap"]}; or the number of
        aspects to find; or None, to let the reviews say how many.
    reader: "pretrained" uses two small transformers, downloaded once. "words" needs no network
        and is far quicker, but less accurate. "auto" is the first if it can be had, and otherwise
        the second, which `notes_` then says.
    encoder, classifier: other pretrained models, each by its name on Hugging Face or its folder:
        a sentence encoder, and a classifier of sentiment.
    """

    version = 2
    given_aspects: Any = None
    reader: str = "auto"
    encoder: str = ""
    classifier: str = ""

    polarity_: Polarity = learnt()
    aspects_: Aspects = learnt()
    edits_: AspectEdits = learnt(AspectEdits())

    @property
    def reader_(self) -> str:
        """What reads the clauses, in words."""
        return str(self.polarity_.reader)

    @property
    def overall_aspect_(self) -> str:
        """The label of the aspect for verdicts on the whole item, or "" if there is none."""
        label = self.edits_.get_label(find_overall(self._get_fitted_words()))
        return "" if label == OTHER else label

    def aspects(self) -> pd.DataFrame:
        """A row for each aspect: aspect, and the words that tell it best. The last is "other"."""
        words = self.edits_.apply_to_words(self._get_fitted_words())
        return pd.DataFrame({"aspect": list(words), "words": list(words.values())})

    def relabel(self, labels: Mapping[str, str]) -> Self:
        """Return a copy in which each aspect in `labels` has its new label. Nothing is refitted.

        Aspects that get the same label are merged. The label "other" removes an aspect.
        """
        edited = copy(self)
        edited.edits_ = self.edits_.relabel(self._get_fitted_words(), labels)
        return edited

    def add_aspects(self, seeds: Seeds) -> Self:
        """Return a copy with further aspects, or further seed words for existing ones.

        Each takes only the opinions that match its seed words. All others keep their aspects.
        """
        if not isinstance(seed_words := checked(seeds), dict):
            raise DiatomError(f"seeds must map each aspect to its seed words, not {seeds!r}.")
        edited = copy(self)
        edited.edits_ = self.edits_.add_seeds(self._get_fitted_words(), seed_words)
        seed_terms(edited.edits_.seeds, self.tokenizer_)  # raises if an aspect has no usable word
        return edited

    def extract(self, texts: Iterable[str] | Corpus, scheduler: str = "") -> pd.DataFrame:
        """A row for each opinion: text_index, start, end, clause, aspect, polarity, confidence.

        text_index: the text's position. start, end: where the clause lies in it. A clause that
            judges two aspects has a row for each.
        confidence: the chance that it is an opinion, of that polarity and on that aspect.

        A text in another language than the reader's gives no rows, and a `LanguageWarning`.
        Every core reads, or else the workers of the Dask `scheduler` at that address.
        """
        table, unread = self.extract_quietly(texts, scheduler)
        if unread.any():
            self.polarity_.warn_of_unread()
        return table

    def extract_quietly(self, texts: Iterable[str] | Corpus, scheduler: str = "") -> Found:
        """The rows of `extract`, and in place of its warning, `unreadable`."""
        parts = list(self._parts(texts, scheduler))
        unread = np.concatenate([unread for _, (_, unread) in parts])
        return joined((first, table) for first, (table, _) in parts), unread

    def stream(self, texts: Iterable[str] | Corpus, scheduler: str = "") -> Iterator[pd.DataFrame]:
        """The rows of `extract`, a table at a time, for more texts than memory holds.

        `texts` may be a generator, which is read only a little ahead.
        """
        has_warned = False
        for first, (table, unread) in self._parts(texts, scheduler):
            if unread.any() and not has_warned:
                self.polarity_.warn_of_unread()
                has_warned = True
            yield shifted(first, table)

    def transform(self, texts: Iterable[str] | Corpus) -> pd.DataFrame:
        """How many opinions each text holds, by aspect and polarity. A Series keeps its index."""
        names, said = self.get_feature_names_out(), listed(texts)
        found, counts = self.extract(said), np.zeros((len(said), len(names)), int)
        columns = pd.Index(names).get_indexer(found["aspect"] + "_" + found["polarity"])
        np.add.at(counts, (found["text_index"].to_numpy(int), columns), 1)
        return pd.DataFrame(counts, index_of(texts), names)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The columns of `transform`, such as price_negative and price_positive."""
        aspects, signs = self.aspects()["aspect"], ("negative", "positive")
        return np.array([f"{aspect}_{sign}" for aspect in aspects for sign in signs], object)

    def unreadable(self, texts: Iterable[str] | Corpus) -> np.ndarray:
        """Whether each text is in another language than the reader's, and so is left unread."""
        return self.polarity_.unreadable(listed(texts), self.vocabulary_)

    def predict(self, texts: Any) -> np.ndarray:
        raise DiatomError("An OpinionMiner labels clauses, not whole texts. Call extract(texts).")

    def _check_settings(self) -> None:
        super()._check_settings()
        check_name(self.reader)
        self.encoder, self.classifier = str(self.encoder or ""), str(self.classifier or "")
        self.given_aspects = checked(self.given_aspects)

    def _fit(self, corpus: Corpus) -> None:
        text = TrainingText.of(corpus)
        reader, notes = Reader.choose(self.reader, text.language, self.encoder, self.classifier)
        self.polarity_ = Polarity.fit(text, reader)
        self.aspects_, more = Aspects.fit(corpus, reader, self.given_aspects, self.seed)
        names, words = self.aspects_.names, self.aspects_.words
        if self.aspects_.general == len(names):  # fitted for seeds that list no overall aspect
            words = [*words[:-1], [], words[-1]]
            self.aspects_ = replace(self.aspects_, names=[*names, OVERALL], words=words)
        self.notes_ = notes + more
        if not (reader.knows_polarity or text.signed):
            self.notes_.append(
                "No opinions can be found. In this language that takes the pretrained reader, or "
                "reviews of both kinds with labels or ratings."
            )

    def _get_fitted_words(self) -> dict[str, list[str]]:
        """Return the display words of each fitted aspect, before any edit, with `OTHER` last."""
        return dict(zip([*self.aspects_.names, OTHER], self.aspects_.words, strict=True))

    def _parts(self, texts: Iterable[str] | Corpus, scheduler: str) -> Iterator[tuple[int, Found]]:
        said = texts.reviews["text"] if isinstance(texts, Corpus) else texts
        has_threads = bool(self.polarity_.reader.encoder)
        return in_parts(self._extract, said, processes=not has_threads, scheduler=scheduler)

    def _extract(self, texts: list[str]) -> Found:
        polarity, table = self.polarity_, clause_table(texts, self.tokenizer_.language)
        unread = polarity.unreadable(texts, self.vocabulary_)
        table = table[~unread[table["text_index"]]]
        judged, sentence = polarity.judge(table["clause"]), pd.factorize(table["sentence_index"])[0]
        sources = table.drop_duplicates("sentence_index")["text_index"].to_numpy()
        context = polarity.context(polarity.by_sentence(table, judged.odds), sources)
        context[:, FAVOURS] = 0  # or the one complaint in a good review would take its tone
        story, judges, favours = settled(judged.odds + context[sentence]).T
        has, fit, is_vague = self.aspects_.assign(
            table["clause"].tolist(), polarity.meaning(table["clause"]), judged.overall, sentence
        )
        n_sentences = np.bincount(sources)[sources][sentence]
        bar = polarity.blend.bar * (1 - 1 / n_sentences + _VAGUE * is_vague)
        is_opinion = (story <= 0) & (judges > 0) & (judges + _CLEAR * np.abs(favours) > bar)
        clause, aspect = np.nonzero(has & is_opinion[:, None])
        confidence = expit(-story) * expit(judges) * expit(np.abs(favours)) * fit
        found = table.iloc[clause].drop(columns="sentence_index").reset_index(drop=True)
        signs = np.where(favours[clause] > 0, "positive", "negative")
        found = found.assign(
            aspect=pd.Series(np.array([*self.aspects_.names, OTHER])[aspect], dtype=str),
            polarity=pd.Series(signs, dtype=str),
            confidence=confidence[clause].round(4),
        )
        found = assign_by_seed_words(found, self.edits_.seeds, self.tokenizer_)
        return relabel_opinions(found, self.edits_.labels, "text_index"), unread
