"""Invented restaurant reviews with known aspects, topics within them, and ratings."""

import numpy as np
import pandas as pd

# For each aspect: the words that its topics share, then each topic's own.
ASPECTS = {
    "food": (
        "dish plate flavour portion recipe",
        "pasta risotto lasagna pesto gnocchi",
        "sushi ramen tempura wasabi miso",
    ),
    "staff": (
        "staff service crew shift uniform",
        "waiter waitress sommelier hostess butler",
        "cashier counter queue kiosk tray",
    ),
    "room": (
        "room decor interior ceiling wall",
        "candle velvet piano chandelier marble",
        "neon jukebox plastic arcade poster",
    ),
}
TOPICS = [words.split() for _, *topics in ASPECTS.values() for words in topics]
FILLER = ["place", "evening", "visit", "friend", "town"]
TONES = ["awful", "superb"]


def sentence(rng, aspect, topic, tone=None):
    shared, *topics = (words.split() for words in ASPECTS[aspect])
    words = [*rng.choice(shared, 3), *rng.choice(topics[topic], 3), rng.choice(FILLER)]
    words += [] if tone is None else [TONES[tone]]
    return " ".join(rng.permutation(words)).capitalize() + "."


def topic_of(item, aspect):
    """The item's topic within the aspect: one bit of its number for each aspect."""
    return item >> list(ASPECTS).index(aspect) & 1


def reviews(n_reviews=600, n_items=16, n_users=40, seed=0):
    """user_id, item_id, text, rating and genre.

    Items from 8 up have better staff, which their reviews say. Even users prefer the first
    cuisine and odd users the second, and each writes more about that one.
    """
    rng, rows = np.random.default_rng(seed), []
    for _ in range(n_reviews):
        user, item = rng.integers(n_users), rng.integers(n_items)
        good, liked = int(item >= 8), topic_of(item, "food") == user % 2
        parts = [
            [sentence(rng, "food", topic_of(item, "food")) for _ in range(1 + 3 * liked)],
            [sentence(rng, "staff", topic_of(item, "staff"), good) for _ in range(2)],
            [sentence(rng, "room", topic_of(item, "room")) for _ in range(2)],
        ]
        rows.append(
            {
                "user_id": f"user{user}",
                "item_id": f"item{item}",
                "text": " ".join(text for at in rng.permutation(3) for text in parts[at]),
                "rating": np.clip(round(2 + 1.5 * good + liked + rng.normal(0, 0.3)), 1, 5),
                "genre": ["Italian", "Japanese"][topic_of(item, "food")],
            }
        )
    return pd.DataFrame(rows)


def labelled(n_each=20, seed=1):
    """text and label, for sentences that no review holds."""
    rng = np.random.default_rng(seed)
    rows = [(sentence(rng, a, n % 2), a) for a in ASPECTS for n in range(n_each)]
    return pd.DataFrame(rows, columns=["text", "label"])
