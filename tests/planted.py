"""Invented reviews with known plot and opinion topics."""

import numpy as np
import pandas as pd

PLOTS = {
    "space": "rocket planet alien orbit galaxy astronaut comet spaceship crater gravity",
    "crime": "detective murder suspect alibi prison robbery witness pistol ransom gangster",
    "sea": "sailor harbour whale anchor island pirate storm lighthouse mast reef",
    "castle": "knight dragon castle queen sword wizard throne dungeon archer banner",
}
OPINIONS = {
    "negative": [
        "wooden stilted clumsy amateur lifeless awkward miscast hammy bland unconvincing",
        "tedious sluggish overlong dreary monotonous tiresome endless slow dull lengthy",
    ],
    "positive": [
        "superb brilliant masterful subtle powerful nuanced flawless magnetic stellar vivid",
        "hilarious witty delightful playful clever joyful breezy sharp comical cheerful",
    ],
}
PLOT_TOPICS = [words.split() for words in PLOTS.values()]
OPINION_TOPICS = [words.split() for topics in OPINIONS.values() for words in topics]
FILLER = ["movie", "film", "watch", "time", "scene", "thing", "people", "year"]


def tables(n_reviews=600, n_items=24, seed=0):
    """Reviews (review_id, item_id, user_id, text, rating, label) and plots (item_id, title, plot).

    A review has two plot sentences and two opinion sentences, in random order. Its label is
    independent of its item.
    """
    rng = np.random.default_rng(seed)

    def sentence(topic):
        words = [*rng.choice(topic, 6), *rng.choice(FILLER, 2)]
        return " ".join(rng.permutation(words)).capitalize() + "."

    stories = [PLOT_TOPICS[item % len(PLOT_TOPICS)] for item in range(n_items)]
    reviews = []
    for number in range(n_reviews):
        item, label = rng.integers(n_items), str(rng.choice(list(OPINIONS)))
        opinion = rng.choice(OPINIONS[label]).split()
        sentences = [sentence(topic) for topic in (stories[item], opinion) for _ in range(2)]
        reviews.append(
            {
                "review_id": f"r{number:04}",
                "item_id": f"film{item:02}",
                "user_id": f"user{rng.integers(40):02}",
                "text": " ".join(rng.permutation(sentences)),
                "rating": rng.integers(1, 3) + 3 * (label == "positive"),
                "label": label,
            }
        )
    plots = [
        {
            "item_id": f"film{item:02}",
            "title": f"The {story[item // len(PLOT_TOPICS) % 10].title()}",
            "plot": " ".join(" ".join(rng.choice(story, 8)).capitalize() + "." for _ in range(6)),
        }
        for item, story in enumerate(stories)
    ]
    return pd.DataFrame(reviews), pd.DataFrame(plots)


def recovered(topics, truth, at_least=7):
    """How many of the `truth` topics have that many words in one of the word lists `topics`."""
    return sum(any(len(set(t) & set(words)) >= at_least for words in topics) for t in truth)
