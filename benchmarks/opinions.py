"""The tables of docs/results-opinions.md: `opinions.py DATA [--parts NAME...] [--seed N]`.

DATA holds the tables that the page names, as restaurants/reviews.parquet and so on. The labelled
ones are only ever scored. The peers get the same clauses and the same seed words as the miner.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from common import hardware, table, timed
from sklearn.linear_model import LogisticRegression

from diatom import Corpus, Diatom, OpinionMiner, Valta
from diatom.corpus.arrays import macro_f1
from diatom.models.embedding import DEFAULT_MODEL
from diatom.models.opinions.clauses import clause_table
from diatom.models.opinions.readers import ENGLISH_CLASSIFIER, Reader, folder_of, lexicon_scores

READERS = ("pretrained", "words")
SEEDS = {
    "restaurants": {
        "food": "food,dish,delicious,menu",
        "drinks": "wine,drinks,beer,cocktail",
        "service": "service,staff,waiter,rude",
        "ambience": "atmosphere,decor,music,cozy",
        "price": "price,expensive,cheap,bill",
        "location": "location,view,neighborhood,street",
        "general": "place,restaurant,recommend,return",
    },
    "hotels": {
        "value": "value,price,expensive,worth",
        "rooms": "room,bed,bathroom,spacious",
        "location": "location,walk,station,central",
        "cleanliness": "clean,dirty,smell,stain",
        "service": "service,staff,helpful,rude",
    },
}
_PEER_CLAUSES = 12_000  # as many as the miner learns its aspects from
_TIMED_REVIEWS = 100
Extract = Callable[[list[str]], pd.DataFrame]


class Bench:
    def __init__(self, data: Path, seed: int) -> None:
        self.data, self.seed, self.corpus = data, seed, cache(self._corpus)

    def read(self, name: str) -> pd.DataFrame:
        return pd.read_parquet(self.data / f"{name}.parquet")

    def _corpus(self, name: str) -> Corpus:
        reviews = self.read(f"{name}/reviews").filter(["item_id", "text", "rating"])
        return Corpus.read(reviews, self.read("imdb/plots") if name == "imdb" else None)

    def miner(self, name: str, reader: str) -> Extract:
        miner = OpinionMiner(aspects=SEEDS[name], reader=reader, seed=self.seed)
        return miner.fit(self.corpus(name)).extract

    def peer(self, name: str, pretrained: bool) -> Extract:
        """Seed words and VADER; or MiniLM trained on the clauses with a seed, and DistilBERT."""
        corpus, names = self.corpus(name), np.array(list(SEEDS[name]))
        seeds = [set(terms) for terms in corpus.tokenize(SEEDS[name].values())]

        def hits(clauses: pd.Series) -> np.ndarray:
            return np.array([[len(s & set(t)) for s in seeds] for t in corpus.tokenize(clauses)])

        reader = Reader("en", DEFAULT_MODEL, ENGLISH_CLASSIFIER)
        if pretrained:
            texts = corpus.reviews["text"].iloc[corpus.rows("train")].sample(frac=1, random_state=0)
            clauses = clause_table(texts[:2000])["clause"][:_PEER_CLAUSES]
            held = hits(clauses) > 0
            one = held.sum(axis=1) == 1
            vectors = reader.meaning(clauses[one].tolist())
            classifier = LogisticRegression(class_weight="balanced")
            classifier.fit(vectors, held[one].argmax(axis=1))

        def extract(texts: list[str]) -> pd.DataFrame:
            found = clause_table(texts)
            if pretrained:
                reading = reader.read(found["clause"].tolist())
                tone, aspect = reading.tone, names[classifier.predict(reading.meaning)]
            else:
                tone, held = lexicon_scores(found["clause"].tolist()), hits(found["clause"])
                aspect = np.where(held.any(axis=1), names[held.argmax(axis=1)], "general")
            signs = np.where(tone > 0, "positive", "negative")
            return found.assign(aspect=aspect, polarity=signs)[tone != 0]

        return extract

    def pairs(self) -> Iterator[list[Any]]:
        gold = self.read("restaurants/opinions_dev")
        texts = gold.drop_duplicates("sentence_id")
        gold["text_index"] = pd.Index(texts["sentence_id"]).get_indexer(gold["sentence_id"])
        keys = ["text_index", "aspect", "polarity"]
        methods = {f"OpinionMiner, {r}": self.miner("restaurants", r) for r in READERS}
        methods["MiniLM and DistilBERT"] = self.peer("restaurants", True)
        methods["Seed words and VADER"] = self.peer("restaurants", False)
        for name, extract in methods.items():
            sides = (
                rows[keys].drop_duplicates() for rows in (gold, extract(texts["text"].tolist()))
            )
            both = pd.merge(*sides, how="outer", indicator="side").query("polarity != 'neutral'")
            right = both["side"] == "both"
            shares = right.mean(), right[both["polarity"] == "negative"].mean()
            yield [
                name,
                *(2 * share / (1 + share) for share in shares),
            ]  # F1, from the Jaccard index

    def tags(self) -> Iterator[list[Any]]:
        gold = self.read("sentences/in_reviews")
        is_story = gold["domain"].isin(["books", "dvds"])
        sets = {"imdb": gold[is_story], "instruments": gold[~is_story]}
        for reader in READERS:
            models = (Diatom(reader=reader, seed=self.seed).fit(self.corpus(name)) for name in sets)
            signs = map(_tagged, models, sets.values(), strict=True)
            yield [
                f"Diatom, {reader}",
                *np.ravel(list(map(_tag_scores, signs, sets.values(), strict=True))),
            ]
        classifier = Reader("en", DEFAULT_MODEL, ENGLISH_CLASSIFIER)
        tones = [classifier.read(rows["text"].tolist()).tone for rows in sets.values()]

        def scores(least: float) -> np.ndarray:
            signs = (np.sign(tone) * (np.abs(tone) > least) for tone in tones)
            return np.ravel(list(map(_tag_scores, signs, sets.values(), strict=True)))

        yield ["DistilBERT, best threshold", *max(map(scores, range(9)), key=lambda s: s[0] + s[2])]

    def hotels(self) -> Iterator[list[Any]]:
        reviews = self.read("hotels/reviews")
        rated = reviews.groupby("item_id")[["rating", *SEEDS["hotels"]]].mean()
        trend = np.column_stack([np.ones(len(rated)), rated.pop("rating")])
        beyond = np.eye(len(trend)) - trend @ np.linalg.pinv(trend)
        methods = {"Seed words and VADER": self.peer("hotels", False)}
        methods |= {f"OpinionMiner, {r}": self.miner("hotels", r) for r in READERS[::-1]}
        for name, extract in methods.items():
            found = extract(reviews["text"].tolist())
            found["sign"] = np.where(found["polarity"] == "positive", 1, -1)
            by_review = np.sign(found.pivot_table("sign", "text_index", "aspect", "sum"))
            net = by_review.join(reviews["item_id"]).groupby("item_id").mean()
            net = net.reindex_like(rated).fillna(0)
            fits = [np.corrcoef(beyond @ net[a], beyond @ rated[a])[0, 1] for a in rated]
            yield [name, *fits, np.mean(fits)]

    def citysearch(self) -> Iterator[list[Any]]:
        gold, labels = (
            self.read("restaurants/aspects_test"),
            np.array(["Food", "Staff", "Ambience"]),
        )
        seeds = {name: SEEDS["restaurants"][name] for name in ("food", "service", "ambience")}
        for reader in READERS:
            valta = Valta(aspects=seeds, reader=reader, seed=self.seed)
            given = labels[valta.fit(self.corpus("restaurants")).predict_aspects(gold["text"])]
            yield [
                f"Valta, {reader}",
                np.mean(given == gold["label"]),
                macro_f1(gold["label"], given),
            ]

    def speed(self) -> Iterator[list[Any]]:
        from transformers import AutoModel, AutoTokenizer

        corpus = self.corpus("hotels")
        unread = corpus.reviews["text"].iloc[corpus.rows("test")]  # a fit's clauses are remembered
        spare, *texts = unread.sample(_TIMED_REVIEWS + 1, random_state=0)
        clauses = sorted(clause_table(texts)["clause"], key=len)  # which spares the peers padding
        for reader in READERS:
            extract = self.miner("hotels", reader)
            extract([spare])
            yield [
                f"OpinionMiner, {reader}",
                round(len(clauses) / timed(lambda e=extract: e(texts))[0]),
            ]
        for precision in (torch.float32, torch.bfloat16):
            seconds = 0.0
            for folder in map(folder_of, (ENGLISH_CLASSIFIER, DEFAULT_MODEL)):
                tokenizer = AutoTokenizer.from_pretrained(folder)
                model = AutoModel.from_pretrained(folder, dtype=precision).requires_grad_(False)
                for at in range(0, len(clauses), 32):
                    batch = tokenizer(clauses[at : at + 32], padding=True, return_tensors="pt")
                    ids, mask = batch["input_ids"], batch["attention_mask"]
                    seconds += timed(lambda f=model, x=ids, m=mask: f(x, attention_mask=m))[0]
            yield [f"DistilBERT and MiniLM, {precision}", round(len(clauses) / seconds)]


def _tagged(model: Diatom, gold: pd.DataFrame) -> np.ndarray:
    """Whole reviews are tagged. A labelled sentence takes the sign of most of its characters."""
    reviews = gold.groupby("review_id", sort=False)["text"]
    texts = reviews.agg(" ".join).tolist()
    marks = [np.full(len(text), -1) for text in texts]
    numbers = {"Negative": 0, "None": 1, "Positive": 2, "Plot": 3}
    for tag in model.tag_sentences(texts).itertuples():
        marks[tag.text_index][tag.start : tag.end] = numbers[tag.label]
    sizes = gold["text"].str.len()
    ends = (sizes + 1).groupby(gold["review_id"]).cumsum() - 1
    spans = (
        marks[n][end - size : end]
        for n, end, size in zip(reviews.ngroup(), ends, sizes, strict=True)
    )
    return np.array([[-1, 0, 1, 0][np.bincount(s[s >= 0], minlength=4).argmax()] for s in spans])


def _tag_scores(signs: np.ndarray, gold: pd.DataFrame) -> tuple[float, float]:
    """Macro F1, and the share reversed among the sentences that go against their review's stars."""
    truth = gold["polarity"].map({"positive": 1, "negative": -1}).fillna(0).to_numpy()
    scored, against = gold["polarity"] != "mixed", truth * np.sign(gold["rating"] - 3) < 0
    return macro_f1(truth[scored], signs[scored]), np.mean(signs[against] == -truth[against])


HEADERS = {
    "pairs": ["Aspect and polarity", "Complaints alone"],
    "tags": ["F1, books and DVDs", "Reversed", "F1, products", "Reversed"],
    "citysearch": ["Accuracy", "Macro F1"],
    "speed": ["Clauses a second"],
    "hotels": [*SEEDS["hotels"], "Mean"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=HEADERS, default=HEADERS)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    print(hardware(), f"with {torch.get_num_threads()} threads")
    bench = Bench(args.data, args.seed)
    for part in args.parts:
        table(["Method", *HEADERS[part]], getattr(bench, part)())


if __name__ == "__main__":
    main()
