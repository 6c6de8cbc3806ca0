from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse

import diatom
import planted
import planted_aspects as truth
from diatom.models import state
from diatom.models.baselines.local_lda import LocalLda
from diatom.models.baselines.ratings import BiasModel, Factorisation, GlobalMean, Hft
from diatom.models.nn import trainer
from diatom.models.nn.bags import Bags
from diatom.models.valta import paper
from diatom.models.valta.base import CollapseWarning
from diatom.models.valta.ratings import Biases, ratings_of
from diatom.models.valta.sentences import ROLES, Owners, Sentences
from diatom.models.valta.softmax import negative_log_likelihood

SIZES = {"n_aspects": 3, "n_topics": 2}
LABELLED = truth.labelled()
EITHER = pytest.mark.parametrize("which", ["valta", "paper"])
pytestmark = pytest.mark.filterwarnings("ignore::diatom.models.valta.base.CollapseWarning")


def unfitted(which):
    if which == "paper":
        return diatom.Valta.paper(**SIZES, epochs=2, hidden=16)
    return diatom.Valta(**SIZES)


@pytest.fixture(scope="module")
def corpus():
    return diatom.Corpus.read(truth.reviews())


@pytest.fixture(scope="module")
def fits(corpus):
    return {which: unfitted(which).fit(corpus) for which in ("valta", "paper")}


@pytest.fixture(scope="module")
def valta(fits):
    return fits["valta"]


@pytest.fixture(scope="module")
def number(valta):
    """The model's number for each planted aspect."""
    return dict(zip(LABELLED["label"], valta.predict_aspects(LABELLED["text"]), strict=True))


def error(model, corpus):
    test = corpus.reviews.iloc[corpus.rows("test")]
    return np.mean((model.predict_ratings(test["user_id"], test["item_id"]) - test["rating"]) ** 2)


def test_aspects_and_the_topics_within_them_are_recovered(valta, number):
    assert sorted(number.values()) == [0, 1, 2]
    assert list(valta.predict_aspects(LABELLED["text"])) == list(LABELLED["label"].map(number))
    topics = valta.topics(11)
    assert planted.recovered(topics["words"], truth.TOPICS, 5) == 6
    assert topics["share"].min() > 0.25
    assert "dish" in valta.aspects(15)["words"][number["food"]]
    assert not valta.collapsed_
    assert 0.9 < valta.information_ <= np.log(3)
    assert valta.notes_ == []


def test_the_published_equations_can_learn_aspects(corpus):
    settings = {"epochs": 40, "patience": 40, "learning_rate": 0.02, "hidden": 16}
    model = diatom.Valta.paper(**SIZES, **settings).fit(corpus)
    assert not model.collapsed_
    table = pd.crosstab(model.predict_aspects(LABELLED["text"]), LABELLED["label"])
    assert table.max(axis=1).sum() / len(LABELLED) > 0.6
    assert {"reconstruction", "rating", "kl_topics", "kl_aspects"} < set(model.history_)


@pytest.mark.parametrize(("n_sentences", "spread"), [(1, 1), (64, 1), (150, 1), (150, 200)])
def test_the_chunked_softmax_and_its_gradients_equal_the_plain_formula(n_sentences, spread):
    rng = np.random.default_rng(0)
    counts = rng.poisson(0.1, (n_sentences, 70)).astype(float)
    code = torch.tensor(rng.dirichlet([0.3] * 6, n_sentences), requires_grad=True)
    topics = torch.tensor(rng.normal(0, spread, (70, 6)), requires_grad=True)
    plain = -(torch.tensor(counts) * (code @ topics.T).log_softmax(dim=1)).sum()
    fast = negative_log_likelihood(code, topics, Bags.of(sparse.csr_array(counts)))
    torch.testing.assert_close(fast, plain)
    torch.testing.assert_close(*(torch.autograd.grad(v / 7, [code, topics]) for v in (fast, plain)))


@pytest.mark.parametrize("n_aspects", [1, 3])
def test_the_published_loss_is_that_of_the_equations(corpus, n_aspects, monkeypatch):
    """With one aspect, the network reads each review as one sentence. The equations never do."""
    model = diatom.Valta.paper(n_aspects=n_aspects, n_topics=2, epochs=2, hidden=16).fit(corpus)
    network, rows = model.network_, corpus.rows("train")[:30]
    monkeypatch.setattr(paper, "_concrete", lambda x, heat: ((x / heat).softmax(-1), x * 0))
    found = network.losses(model._batches(corpus, torch.device("cpu"))(rows), 1)

    def hidden(name, bags):
        layer = network.hidden[name]
        return torch.tanh(torch.tensor(bags.toarray()) @ layer.words + layer.bias)

    owners = {role: Owners.read(corpus, role) for role in ROLES}
    h = {role: hidden(role, (o.members @ corpus.counts)[o.of[rows]]) for role, o in owners.items()}
    rho = network.factors["item"](h["item"]) * network.factors["user"](h["user"])
    rho = rho.reshape(len(rows), n_aspects, 2)
    sentences = Sentences.of(corpus, corpus.tokenizer, corpus.vocabulary).take(rows)
    z = (network.aspects(hidden("sentence", sentences.counts)) / 0.66).softmax(dim=1)
    code = z[:, :, None] * (rho / 5).softmax(dim=2)[sentences.reviews]
    text = torch.tensor(sentences.counts.toarray()) * network.decoder(code.flatten(1)).log_softmax(
        1
    )
    importance = (network.aspects(h["item"]) + network.aspects(h["user"])) / 2
    rating = model.scale_.mean + sum(network.biases[r][o.of[rows]] for r, o in owners.items())
    rating = rating + (importance * rho.sum(dim=2)).mean(dim=1)
    error = rating.numpy() - corpus.reviews["rating"].to_numpy()[rows]
    assert float(found["reconstruction"]) == pytest.approx(-float(text.sum()) / len(rows), 1e-4)
    assert float(found["rating"]) == pytest.approx(np.mean(error**2) / 2, 1e-4)


def test_the_published_model_runs_every_epoch_and_keeps_its_last_weights():
    """Dev reviews of unrelated words get worse as it learns, which would stop any other model."""
    table = truth.reviews(60).assign(split=["train"] * 50 + ["dev"] * 10)
    table.loc[0, "text"] += " Zebra."
    table.loc[50:, "text"] = "Zebra zebra zebra."
    corpus = diatom.Corpus.read(table)
    settings = SIZES | {"epochs": 20, "hidden": 16, "learning_rate": 0.05}
    whole, stopped = (
        diatom.Valta.paper(**settings, **s).fit(corpus) for s in ({}, {"patience": 2})
    )
    assert len(stopped.history_) < len(whole.history_) == whole.history_["dev"].count() == 20
    zebra = corpus.vocabulary.index("zebra")
    assert whole.topic_words_[:, zebra].mean() < stopped.topic_words_[:, zebra].mean() / 1.5


@pytest.mark.parametrize(
    ("patience", "losses", "epoch"),
    [(None, [99, 1, 1], 0), (None, [1, 1, 99], 3), (None, [np.nan, 1, 1], 1), (5, [99, 1, 1], 1)],
)
def test_without_early_stopping_a_spike_has_until_the_last_epoch_to_pass(patience, losses, epoch):
    class Scripted(trainer.Network):
        def losses(self, batch, progress):
            value = losses[round(3 * progress) - 1] if self.training else 1
            return {"term": value + 0 * self.weight.sum()}

    network, rows = Scripted(), np.arange(2)
    network.weight = torch.nn.Parameter(torch.zeros(1))
    options = {"epochs": 3, "batch_size": 2, "learning_rate": 0.1, "patience": patience}
    with pytest.raises(diatom.DiatomError, match=f"in epoch {epoch}") if epoch else nullcontext():
        assert len(trainer.train(network, list, rows, rows[:0], **options)) == 3


@EITHER
def test_test_reviews_change_nothing(corpus, fits, which):
    table = corpus.reviews[["user_id", "item_id", "text", "rating", "split"]].copy()
    table.loc[corpus.rows("test"), ["text", "rating", "user_id"]] = "Sushi zebra.", 1, "new"
    other = unfitted(which).fit(diatom.Corpus.read(table))
    other.fitted_on_ = fits[which].fitted_on_
    np.testing.assert_equal(state.pack(other), state.pack(fits[which]))


@pytest.mark.parametrize("role", ROLES)
def test_bags_hold_training_reviews_only(corpus, fits, role):
    owners, counts = Owners.read(corpus, role), corpus.counts.toarray()
    train = corpus.rows("train")
    groups = pd.DataFrame(counts[train]).groupby(corpus.reviews[f"{role}_id"].to_numpy()[train])
    bags = groups.sum().loc[owners.ids].to_numpy()
    batch = fits["paper"]._batches(corpus, torch.device("cpu"))(corpus.rows("dev")).sides[role]
    read = batch.bags.times(torch.eye(counts.shape[1]))[batch.at]
    np.testing.assert_array_equal(read, bags[owners.of[corpus.rows("dev")]])
    np.testing.assert_array_equal(
        owners.others(counts)[train], bags[owners.of[train]] - counts[train]
    )
    for model in fits.values():
        sizes = model.profiles(role).groupby(f"{role}_id")["reviews"].first()
        assert sizes.to_dict() == groups.size().to_dict()


def test_profiles_tell_what_an_item_is_and_where_it_gains(valta, number):
    table = valta.profiles().set_index(["item_id", "aspect"])
    np.testing.assert_allclose(table.groupby("item_id")["importance"].sum(), 1, 1e-5)
    food = table.xs(number["food"], level="aspect")["topic_1"]
    assert abs(food["item0"] - food["item2"]) < 0.1 < 0.8 < abs(food["item0"] - food["item1"])
    gain = table.loc["item8", "effect"] - table.loc["item0", "effect"]
    assert gain.idxmax() == number["staff"]
    assert gain.max() > 0.5


@pytest.mark.parametrize("aspect", truth.ASPECTS)
def test_similar_items_are_alike_in_the_chosen_aspect(valta, number, aspect):
    found = valta.similar_items("item5", number[aspect], top_n=7)["item_id"]
    alike = {n for n in range(16) if truth.topic_of(n, aspect) == truth.topic_of(5, aspect)}
    assert set(found) == {f"item{n}" for n in alike - {5}}


def test_text_improves_on_the_biases_where_tastes_differ(corpus, valta):
    mean, bias = error(GlobalMean().fit(corpus), corpus), error(BiasModel().fit(corpus), corpus)
    assert error(valta, corpus) < 0.9 * bias < 0.6 * mean
    for model in (Factorisation(), Hft()):
        assert error(model.fit(corpus), corpus) < 0.8 * bias


def test_left_out_biases_match_a_refit(corpus):
    owners = [Owners.read(corpus, role) for role in ROLES]
    rows, ratings = ratings_of(corpus, "train")
    centred = ratings - ratings.mean()
    whole = Biases._solve(centred, rows, owners, (4, 4))
    rest = Biases._solve(centred[1:], rows[1:], owners, (4, 4))
    for side, found in enumerate(owners):
        assert whole.left_out[side][0] == pytest.approx(
            rest.values[side][found.of[rows[0]]], abs=0.003
        )


@EITHER
def test_ratings_add_up_and_strangers_are_average(corpus, fits, which):
    table = fits[which].explain_ratings(["user1", "who", None, 7], ["item9", "item9", "what", 7.0])
    np.testing.assert_allclose(table.drop(columns="rating").sum(axis=1), table["rating"])
    mean = corpus.reviews["rating"][corpus.rows("train")].mean()
    np.testing.assert_allclose(table["rating"][2:], mean, atol=0.3)
    assert len(fits[which].predict_ratings([], [])) == 0


def test_a_new_item_is_described_from_its_reviews(valta, number):
    texts = truth.reviews(200, seed=5).query("item_id in ('item1', 'item9')")
    wider = valta.with_items("new " + texts["item_id"], texts["text"])
    poor, good = wider.predict_ratings([None] * 2, ["new item1", "new item9"])
    assert good - poor > 0.7
    nearest = wider.similar_items("new item9", number["food"], 3)["item_id"]
    assert all(int(name.rpartition("item")[2]) % 2 for name in nearest)
    assert len(valta.ids()) == 16
    pairs = ["user1", "who"], ["item3", "what"]
    np.testing.assert_array_equal(wider.predict_ratings(*pairs), valta.predict_ratings(*pairs))


@EITHER
def test_alone_in_a_batch_and_after_loading(fits, which, tmp_path):
    texts = [*LABELLED["text"][::7], "", None, "the of"]
    model = fits[which].with_items(["007"], texts[:1])
    model.save(tmp_path)
    loaded = diatom.load(tmp_path)
    assert [loaded.predict_aspects([t])[0] for t in texts] == list(model.predict_aspects(texts))
    pd.testing.assert_frame_equal(loaded.profiles(), model.profiles())
    pairs = ["user1", "who"], ["item3", "007"]
    np.testing.assert_array_equal(loaded.predict_ratings(*pairs), model.predict_ratings(*pairs))
    np.testing.assert_allclose(loaded.transform(texts).sum(axis=1), 1, 1e-5)
    assert len(loaded.predict_aspects([])) == len(loaded.sentence_aspects([])) == 0


def test_a_sentence_without_words_keeps_its_row_and_has_no_aspect(valta, number):
    table = valta.sentence_aspects(["", "It is. The waiter and the staff."])
    assert table["text_index"].tolist() == [1, 1]
    assert table["aspect"].tolist() == [pd.NA, number["staff"]]


@EITHER
@pytest.mark.parametrize("columns", [[], ["item_id"], ["rating"], ["user_id", "rating"]])
def test_aspects_train_without_users_items_or_ratings(which, columns):
    table = truth.reviews(150)
    table.loc[3, "text"], table.loc[4, ["user_id", "item_id", "rating"]] = "", None
    model = unfitted(which).fit(diatom.Corpus.read(table[["text", *columns]], split_by="paper"))
    found = model.predict_aspects(LABELLED["text"])
    assert which == "paper" or len(set(zip(found, LABELLED["label"], strict=True))) == 3
    assert len(model.profiles()) == 48 * ("item_id" in columns)
    if "rating" in columns:
        assert 1 <= model.predict_ratings(["user1"], ["item1"])[0] <= 5
    else:
        with pytest.raises(diatom.DiatomError, match="rating column"):
            model.predict_ratings(["user1"], ["item1"])


def test_default_split_by_item_profiles_only_training_items():
    corpus = diatom.Corpus.read(truth.reviews(150)[["text", "item_id"]])
    expected = set(corpus.reviews["item_id"].iloc[corpus.rows("train")])
    assert len(expected) < corpus.reviews["item_id"].nunique()
    assert set(unfitted("valta").fit(corpus).profiles()["item_id"]) == expected


def test_a_corpus_of_two_reviews_fits():
    model = diatom.Valta().fit(diatom.Corpus.read(pd.DataFrame({"text": ["Pasta.", "Cold soup."]})))
    assert np.isfinite(model.topic_words_).all()
    assert "cannot support 30 topics" in " ".join(model.notes_)


def test_a_collapsed_fit_says_so_whenever_it_is_used(corpus):
    with pytest.warns(CollapseWarning, match="nats"):
        model = unfitted("paper").fit(corpus)
    assert model.collapsed_
    with pytest.warns(CollapseWarning):
        model.predict_aspects(["Pasta."])


def test_aspects_found_in_noise_are_called_collapsed():
    rng, words = np.random.default_rng(0), np.concatenate(truth.TOPICS)
    texts = [". ".join(" ".join(rng.choice(words, 6)) for _ in range(4)) for _ in range(300)]
    model = unfitted("valta").fit(diatom.Corpus.read(pd.DataFrame({"text": texts})))
    assert model.collapsed_


def test_a_seed_fixes_the_fit_and_leaves_global_state_alone(corpus, valta):
    before = torch.get_rng_state(), np.random.get_state()[1].copy()
    np.testing.assert_array_equal(unfitted("valta").fit(corpus).topic_words_, valta.topic_words_)
    assert torch.equal(before[0], torch.get_rng_state())
    assert (before[1] == np.random.get_state()[1]).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.predict_aspects("one sentence"), "not one string"),
        (lambda m: m.predict_ratings("user1", "item1"), "list or a column of ids"),
        (lambda m: m.predict_ratings(["a", "b"], ["c"]), "2 user ids but 1"),
        (lambda m: m.similar_items("item1", 3), "from 0 to 2"),
        (lambda m: m.similar_items("nothing", 0), "knows no item"),
        (lambda m: m.with_items(["item1"], ["Pasta."]), "already knows"),
        (lambda m: m.profiles("users"), "Did you mean 'user'"),
        (lambda m: diatom.Valta().predict_aspects(["Pasta."]), "not fitted"),
    ],
)
def test_mistakes_are_explained(valta, call, message):
    with pytest.raises(diatom.DiatomError, match=message):
        call(valta)


def test_local_lda_recovers_the_topics(corpus):
    model = LocalLda(n_topics=6, sweeps=100).fit(corpus)
    found = model.transform(LABELLED["text"]).to_numpy().argmax(axis=1)
    assert pd.crosstab(found, LABELLED["label"]).max(axis=1).sum() == len(LABELLED)


def test_the_shares_of_a_series_line_up_with_it(valta, corpus):
    texts = corpus.reviews["text"].iloc[[9, 2, 5]]
    pd.testing.assert_frame_equal(valta.transform(texts), valta.transform(corpus).loc[[9, 2, 5]])
