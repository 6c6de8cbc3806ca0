from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from diatom import DiatomError, metrics

WORDS = list("abcdef")
TOPICS = st.lists(st.lists(st.sampled_from(WORDS), min_size=2, unique=True), min_size=1, max_size=4)


def brute_force(topic, texts, measure):
    size = {"c_v": 110, "npmi": 10}[measure]
    windows = [set(t[at : at + size]) for t in texts for at in range(max(1, len(t) - size + 1))]

    def chance(*words):
        return np.mean([window.issuperset(words) for window in windows])

    def npmi(a, b):
        both = chance(a, b) + 1e-12
        return np.log(both / chance(a) / chance(b)) / -np.log(both)

    if measure == "npmi":
        return np.mean([npmi(*pair) for pair in combinations(topic, 2)])
    vectors = np.array([[npmi(a, b) for b in topic] for a in topic])
    whole = vectors.sum(axis=0)
    return np.mean([v @ whole / np.linalg.norm(v) / np.linalg.norm(whole) for v in vectors])


@given(TOPICS, st.integers(0, 2**16), st.sampled_from(["c_v", "npmi"]))
def test_coherence_equals_a_brute_force_count(topics, seed, measure):
    rng = np.random.default_rng(seed)
    rare = [0.01] * 6 + [0.94]
    texts = [list(rng.choice([*WORDS, "other"], n, p=rare)) for n in (0, 5, 110, 111, 300)]
    texts.append(WORDS)
    together = metrics.coherence(topics, texts, measure)
    assert together == pytest.approx([brute_force(topic, texts, measure) for topic in topics])
    assert metrics.coherence(topics[:1], texts, measure)[0] == together[0]


@pytest.mark.parametrize("measure", ["c_v", "npmi"])
def test_a_word_that_the_text_lacks_has_a_defined_coherence(measure):
    scores = metrics.coherence([["a", "b"], ["a", "b", "z"], ["y", "z"]], [["a", "b"], []], measure)
    assert scores[0] > scores[1] > scores[2] == 0


@given(TOPICS)
def test_uniqueness_is_a_fraction_that_a_copy_lowers(topics):
    scores = metrics.uniqueness(topics)
    assert ((scores > 0) & (scores <= 1)).all()
    assert metrics.uniqueness([*topics, topics[0]])[0] < scores[0]


def test_scores_of_word_lists():
    assert metrics.uniqueness([["a", "b"], ["a", "c"], ["d"]]).tolist() == [0.75, 0.75, 1]
    assert metrics.stability([["a", "b"]], [[["a", "b"]], [["c"], ["b", "d"]]]).tolist() == [0.75]
    plot, opinion = metrics.plot_log_odds([["a"], ["b"]], [["a", "a"]], [["b", "b"]])
    assert plot == pytest.approx(np.log(3)) == -opinion
    with pytest.raises(DiatomError, match="list of one or more words"):
        metrics.uniqueness(["a b"])


def test_the_leak_counts_what_the_item_does_not_explain():
    rng = np.random.default_rng(0)
    items = rng.integers(40, size=1500)
    story = rng.dirichlet(np.ones(3), 40)[items]
    positive = rng.random(1500) < story[:, 0]
    assert metrics.leak(story, positive, items) == 0.5
    assert metrics.leak(story, positive) > 0.7
    assert metrics.leak(story + np.outer(positive, [0, 2, 0]), positive, items) > 0.9


def test_accuracy_leaves_out_rows_without_a_label():
    assert metrics.accuracy(["a", None, "b"], ["a", "a", "a"]) == 0.5
    assert np.isnan(metrics.accuracy([None], ["a"]))


def test_words_with_weights_score_as_the_words_do():
    topics, texts = [["a", "b"], ["a", "c"]], [["a", "b"], ["c", "d"]]
    for pair in (lambda w: (w, np.float32(0.5)), lambda w: [w, 2], lambda w: (0.5, w)):
        weighted = [[pair(word) for word in words] for words in topics]
        assert list(metrics.coherence(weighted, texts)) == list(metrics.coherence(topics, texts))
        assert list(metrics.uniqueness(weighted)) == [0.75, 0.75]


@pytest.mark.parametrize(
    ("topics", "texts", "message"),
    [
        ([["sea", "whale"]], ["sea whale", "dull plot"], "list of tokens.*corpus.tokenize"),
        ([["sea", "whale"]], "sea whale", "list of tokens"),
        ([["sea", "whale"]], [["sea"], None], "list of tokens"),
        ([["sea", "whale"]], [[(0, 1), (1, 2)]], "tokens must be words"),
        ([[(0, 0.5), (1, 0.3)]], [["sea"]], "A topic lists words"),
        ([(0, [("sea", 0.5)])], [["sea"]], "A topic lists words"),
    ],
)
def test_coherence_refuses_what_it_would_misread(topics, texts, message):
    with pytest.raises(DiatomError, match=message):
        metrics.coherence(topics, texts)


def test_review_npmi_counts_reviews_and_gives_minus_one_to_words_that_never_meet():
    texts = [["a", "b", "a"], ["a", "b"], ["a", "c"], ["d"], []]
    topics = [["a", "b"], ["b", "c"], ["a", "b", "unknown"], ["a"]]
    pair = np.log(0.4 / (0.6 * 0.4)) / -np.log(0.4)
    assert metrics.review_npmi(topics, texts) == pytest.approx([pair, -1, (pair - 2) / 3, 0])
    assert metrics.review_npmi([["a", "b"]], texts[:2]).tolist() == [1]
    assert metrics.thin(topics, texts).tolist() == [False, True, False, False]
    assert metrics.thin(topics, texts, at_least=3).tolist() == [True, True, True, False]


def test_balanced_accuracy_weighs_the_classes_equally():
    assert metrics.balanced_accuracy(["a", "a", "a", "b", None], ["a"] * 5) == 0.5
    assert np.isnan(metrics.balanced_accuracy([None], ["a"]))


def test_an_item_s_majority_falls_back_on_the_commonest_label():
    items, labels = ["x", "y", "y", "z", "z"], ["bad", "bad", "good", "good", "good"]
    guesses = metrics.item_majority(items, labels, ["x", "y", "new", None])
    assert guesses.tolist() == ["bad", "good", "good", "good"]


@pytest.mark.parametrize("n_words", [1, 2, 10, 17, 40])
def test_any_number_of_words_is_counted_as_by_sliding_the_window(n_words):
    rng, words = np.random.default_rng(0), [f"w{n}" for n in range(n_words)]
    chances = 1 / np.arange(1, 41) / (1 / np.arange(1, 41)).sum()
    texts = [[f"w{n}" for n in rng.choice(40, size, p=chances)] for size in (0, 3, 10, 11, 900)]
    windows = [text[at : at + 10] for text in texts for at in range(max(len(text) - 9, 1))]
    holds = np.array([[word in window for word in words] for window in windows], float)
    joint = holds.T @ holds / len(windows) + 1e-12
    expected = np.log(joint / np.outer(holds.mean(axis=0), holds.mean(axis=0))) / -np.log(joint)
    found = metrics.Reference(map(iter, texts)).npmi(words, 10)
    np.testing.assert_allclose(found, expected, atol=1e-9)
