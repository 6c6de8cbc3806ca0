"""The opinions in a corpus, or in a sample of its reviews: what every finding is counted from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from diatom import storage
from diatom.analysis import points, sampling, units
from diatom.analysis.wording import count
from diatom.corpus import Corpus
from diatom.errors import DiatomError
from diatom.models.opinions.edits import relabel_opinions
from diatom.models.opinions.miner import OpinionMiner
from diatom.models.opinions.seeds import OTHER, find_overall
from diatom.models.opinions.seeds import OVERALL as OVERALL

FORMAT_VERSION = 2
POLARITIES = ["negative", "positive"]
_AGREES = 0.3  # what a review's label adds to, or takes from, the trust in an opinion


def is_named(aspect: str, overall_aspect: str = OVERALL) -> bool:
    """Whether `aspect` names a subject, and so is ranked. `overall_aspect` is as in `Opinions`."""
    return aspect not in (OTHER, overall_aspect)


@dataclass(frozen=True, eq=False)
class Opinions:
    """Make one with `read`.

    table: a row for each opinion: the review's `row` in the corpus, the columns of
        `OpinionMiner.extract`, and the `point` that it makes, if others make it too.
    sample: by row, the reviews that were read. weight: how many reviews one stands for.
        readable: false if it is in another language than the reader's. Rows without text, and
        further rows of one review, are dropped from both tables (see `units.get_units`).
    aspects: every aspect, with or without opinions. reader: what read the clauses, in words.
    overall_aspect: the label of the aspect for verdicts on the whole item, or "" if there is none.
    """

    corpus: Corpus
    table: pd.DataFrame
    sample: pd.DataFrame
    aspects: list[str]
    reader: str
    overall_aspect: str = OVERALL

    def __post_init__(self) -> None:
        is_counted = units.get_units(self.corpus)["is_counted"].to_numpy()
        if not is_counted[self.sample.index].all():
            table = self.table[is_counted[self.table["row"]]].reset_index(drop=True)
            object.__setattr__(self, "table", table)
            object.__setattr__(self, "sample", self.sample[is_counted[self.sample.index]])

    @classmethod
    def read(
        cls,
        miner: OpinionMiner,
        corpus: Corpus,
        max_reviews: int | None = None,
        *,
        per_item: int = sampling.PER_ITEM,
        first: tuple[str, ...] = (),
        seed: int = 0,
        scheduler: str = "",
    ) -> Self:
        """Have a fitted `miner` read the reviews, or a random sample of `max_reviews`.

        By default the pretrained reader gets `sampling.CLAUSES` clauses, and the words reader all.
        per_item, first: as in `sampling.draw`. scheduler: as in `OpinionMiner.extract`.
        """
        if max_reviews is None:
            is_slow = bool(miner.polarity_.reader.encoder)
            max_reviews = (
                sampling.compute_sample_size(corpus, seed=seed) if is_slow else len(corpus)
            )
        if max_reviews < 1:
            raise DiatomError(f"max_reviews must be at least 1, not {max_reviews}.")
        weights = sampling.draw(corpus, max_reviews, per_item, first, seed)
        which, texts = pd.factorize(sampling.get_truncated_texts(corpus, weights.index))
        found, unread = miner.extract_quietly(texts, scheduler)  # see `notes`
        rows = pd.DataFrame({"row": weights.index, "text_index": which})
        table = rows.merge(found, on="text_index").drop(columns="text_index").assign(point="")
        sample = pd.DataFrame({"weight": weights, "readable": ~unread[which]})
        aspects = miner.aspects()["aspect"].tolist()
        return cls(corpus, table, sample, aspects, miner.reader_, miner.overall_aspect_)

    def relabel(self, labels: Mapping[str, str]) -> Self:
        """Return a copy with aspects renamed, merged or removed, as by `OpinionMiner.relabel`."""
        overall_aspect = labels.get(self.overall_aspect, self.overall_aspect)
        overall_aspect = "" if overall_aspect == OTHER else overall_aspect
        names = dict.fromkeys(labels.get(aspect, aspect) for aspect in self.aspects)
        table = relabel_opinions(self.table, labels, "row")
        return replace(
            self,
            table=table.assign(point=table["point"].mask(table["aspect"] == overall_aspect, "")),
            aspects=sorted(names, key=lambda name: name == OTHER),
            overall_aspect=overall_aspect,
        )

    def is_named(self, aspect: str) -> bool:
        """Whether `aspect` names a subject, and so is ranked."""
        return is_named(aspect, self.overall_aspect)

    def with_points(self, miner: OpinionMiner | None = None) -> Self:
        """The same, with the opinions of each aspect and sign grouped into points.

        The miner's sentence encoder groups them by meaning. Without one, shared words do.
        """
        specific = self.table.assign(trust=self.trust)[self.table["aspect"] != self.overall_aspect]
        reader = miner.polarity_.reader if miner else None
        found = points.find(specific, self.corpus.tokenizer, reader)
        return replace(self, table=self.table.assign(point=found).fillna({"point": ""}))

    @property
    def review_count(self) -> int:
        """The number of distinct reviews with text, read or not: the denominator of a share."""
        return int(units.get_units(self.corpus)["is_counted"].sum())

    @property
    def is_sample(self) -> bool:
        return len(self.sample) < self.review_count

    @property
    def trust(self) -> pd.Series:
        """How fit each opinion is to quote: its confidence, and whether its review's label agrees.

        It picks examples, and has no part in any count.
        """
        sign = np.where(self.table["polarity"] == "positive", 1, -1)
        agrees = sign * np.nan_to_num(self.corpus.review_valence[self.table["row"]])
        return self.table["confidence"] + _AGREES * agrees

    def to_frame(self) -> pd.DataFrame:
        """The rows of opinions.csv."""
        rows = self.table["row"]
        table = self.table.drop(columns="row")
        table.insert(0, "review_id", self.corpus.reviews["review_id"].array[rows.to_numpy()])
        return table.assign(weight=self.sample["weight"][rows].to_numpy().round(3))

    def coverage(self) -> str:
        """How many reviews were read, and what that means for a count."""
        if not self.is_sample:
            total = count(self.review_count, "review")
            return f"All {total} were read, so no count is an estimate."
        return (
            f"{len(self.sample):,} of the {count(self.review_count, 'review')} were drawn at "
            "random and read. Shares and counts are estimates for all of them, and a link opens "
            "those that were read."
        )

    def notes(self) -> list[str]:
        """What read the reviews, and how unusual rows and other languages were counted."""
        found = [f"The opinions are a machine's reading ({self.reader}), with some mistakes."]
        rows = units.get_units(self.corpus)
        counted, blank_count = rows[rows["is_counted"]], (rows["review_row"] < 0).sum()
        lengths = self.corpus.reviews["text"].str.len().to_numpy()[self.sample.index]
        limit = self.corpus.length_limit
        cases = {
            "Rows without text: {:,}. They are in no count or total.": blank_count,
            "Rows that list a review again: {:,}. The review counts once, and once in each of its "
            "groups.": len(rows) - len(counted) - blank_count,
            "Reviews with an earlier review's text: {:,}. Each counts in a share, but together "
            "they count as one in a test.": counted["text_key"].duplicated().sum(),
            f"Reviews of over {limit:,} characters: {{:,}}. Only that many characters of each were "
            "read.": (lengths > limit).sum(),
        }
        found += [template.format(number) for template, number in cases.items() if number]
        if len(foreign := self.sample[~self.sample["readable"]]):
            share = foreign["weight"].sum() / self.sample["weight"].sum()
            found.append(
                f"Reviews in another language: {'about ' * self.is_sample}"
                f"{share * self.review_count:,.0f} ({share:.1%}). They are in every total, but "
                "their opinions were not read."
            )
        return found

    def save(self, folder: storage.PathLike) -> None:
        """Write the opinions as Parquet and JSON, without their corpus."""
        with storage.replace_folder(folder, "set of opinions") as out:
            self.table.to_parquet(out / "opinions.parquet")
            self.sample.to_parquet(out / "sample.parquet")
            body = {"checksums": storage.checksums(out), "corpus": self.corpus.fingerprint}
            about = {"aspects": self.aspects, "reader": self.reader}
            about["overall_aspect"] = self.overall_aspect
            storage.write_json(out / "opinions.json", "opinions", FORMAT_VERSION, body | about)

    @classmethod
    def load(cls, folder: storage.PathLike, corpus: Corpus) -> Self:
        """Open what `save` wrote for this corpus."""
        with storage.open_folder(folder) as path, storage.damage_reported(path):
            body = storage.read_json(path / "opinions.json", "opinions", FORMAT_VERSION)
            storage.verify(path, body["checksums"])
            if body["corpus"] != corpus.fingerprint:
                raise DiatomError(
                    f"The opinions in {path} were read from another corpus than this one, from "
                    f"{corpus.origin['source']}. Run 03b_opinions again."
                )
            tables = (pd.read_parquet(path / f"{name}.parquet") for name in ("opinions", "sample"))
            if body["format_version"] == 1:  # which identified the overall aspect by its name
                body["overall_aspect"] = find_overall(body["aspects"])
            about = body["aspects"], body["reader"], body["overall_aspect"]
            return cls(corpus, next(tables), next(tables), *about)
