"""Invented reviews in which users have tastes, to check that a rating head can find any.

On real reviews there may be nothing to find beyond a bias for each user and each item.
"""

import numpy as np
import pandas as pd

from diatom.corpus import Corpus
from diatom.experiments.aspect_scoring import AspectScorer
from diatom.experiments.catalog import VALTA, VALTA_PAPER
from diatom.experiments.claims import Test
from diatom.experiments.jobs import Job
from diatom.experiments.valta_plan import Plan

PLANTED, SHUFFLED = "planted", "shuffled"
MODELS = ["bias", "mf", VALTA_PAPER, VALTA]
TESTS = [Test("mse", name, "bias") for name in MODELS[1:]]
_N_REVIEWS, _N_USERS, _N_ITEMS = 1000, 40, 16
#: For food and for the room: the words that the aspect's two topics share, then each one's own.
_FOOD = ("dish plate flavour portion", "pasta risotto pesto gnocchi", "sushi ramen tempura miso")
_ROOM = ("room decor ceiling wall", "candle velvet piano marble", "neon jukebox plastic poster")
_WORDS_OF_EACH = 3  # shared and own, in a sentence
_LIKED_SENTENCES = 4  # on a cuisine that the writer likes, against one on the other
_SPREAD = 0.3  # in stars: of a user's leniency, of an item's quality, and of the noise


def corpus(shuffled: bool = False) -> Corpus:
    """Each item serves one of two cuisines, and each user likes one: they write more about it, and
    give it a star more. If `shuffled`, those stars go to reviews at random, and all else stays."""
    rng = np.random.default_rng(0)
    users, items = rng.integers(_N_USERS, size=_N_REVIEWS), rng.integers(_N_ITEMS, size=_N_REVIEWS)
    cuisines, rooms = items % 2, items // 2 % 2
    liked = cuisines == users % 2

    def sentence(aspect: tuple[str, ...], topic: int) -> str:
        parts = (rng.choice(aspect[at].split(), _WORDS_OF_EACH) for at in (0, 1 + topic))
        return " ".join(np.concatenate(list(parts))).capitalize() + "."

    texts = [
        " ".join(
            [sentence(_FOOD, cuisine) for _ in range(_LIKED_SENTENCES if is_liked else 1)]
            + [sentence(_ROOM, room) for _ in range(2)]
        )
        for cuisine, room, is_liked in zip(cuisines, rooms, liked, strict=True)
    ]
    leniency, quality, noise = (rng.normal(0, _SPREAD, n) for n in (_N_USERS, _N_ITEMS, _N_REVIEWS))
    stars = 2.5 + leniency[users] + quality[items] + noise
    stars += rng.permutation(liked) if shuffled else liked
    ratings = stars.round().clip(1, 5)
    return Corpus.read(
        pd.DataFrame({"user_id": users, "item_id": items, "text": texts, "rating": ratings})
    )


def scorers() -> dict[str, AspectScorer]:
    return {name: AspectScorer(corpus(name == SHUFFLED)) for name in (PLANTED, SHUFFLED)}


def jobs(names: list[str], seeds: int, paper_epochs: int) -> list[Job]:
    """The fits of those of `names` that the check takes; none without the biases and a rival."""
    wanted = [name for name in MODELS if name in names]
    if "bias" not in wanted or len(wanted) < 2:
        return []
    plan = Plan(n_aspects=2, n_topics=2, seeds=seeds, paper_epochs=paper_epochs)
    return plan.comparison(wanted, {})
