"""Inside the networks: where gradients go, and that the fast forms equal the plain formulas."""

import runpy
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import sparse

import diatom
from diatom.models.baselines.prodlda import ProdLda
from diatom.models.nn import trainer
from diatom.models.nn.bags import Bags, Counts
from diatom.models.nn.decoder import LogLinearDecoder

CPU = torch.device("cpu")
COUNTS = sparse.csr_array(np.array([[2, 0, 1, 0], [0, 0, 0, 0], [1, 3, 0, 0], [0, 1, 5, 0.0]]))


def untrained(model, corpus, device=CPU):
    fitted = model.fit(corpus)
    with trainer.seeded(0):
        network = fitted._build(corpus).to(device)
    return network, fitted._batches(corpus, device)


def parts(network):
    """Each parameter's part and gradient, with the paper's two encoders told apart."""
    for name, parameter in network.named_parameters():
        grad = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
        if name in ("encoders.words", "encoders.heads"):
            halves = grad.chunk(2, dim=int(name == "encoders.words"))
            yield from zip(("plot_encoder", "opinion_encoder"), halves, strict=True)
        elif not name.startswith("encoders"):
            yield ".".join(name.split(".")[: 1 + name.startswith("plot_network")]), grad


def reached(network, batch, progress):
    found = {}
    for name, term in network.losses(batch, progress).items():
        network.zero_grad()
        term.backward(retain_graph=True)
        found[name] = {part for part, grad in parts(network) if grad.abs().max() > 1e-9}
    return found


@pytest.mark.parametrize("n_opinion_topics", [4, 3])
def test_each_published_term_trains_its_own_parts_and_no_others(corpus, n_opinion_topics):
    model = diatom.Diatom.paper(n_plot_topics=4, n_opinion_topics=n_opinion_topics, epochs=1)
    network, batch = untrained(model, corpus)
    encoders = {"plot_encoder", "opinion_encoder"}
    assert reached(network, batch(np.arange(64)), 1.0) == {
        "reconstruction": {*encoders, "decoder"},
        "kl": encoders,
        "orthogonality": {"decoder"},
        "sentiment": {"opinion_encoder", "sentiment"},
        "adversary": {"plot_encoder"} | ({"sentiment"} if n_opinion_topics == 4 else set()),
        "plot_vae": {"plot_network.encoders", "plot_network.decoder"},
        "plot_from_summary": {"plot_network.encoders", "plot_network.classifier"},
        "plot_from_review": {"plot_encoder", "plot_network.classifier"},
    } | ({"adversary_probe": {"adversary"}} if n_opinion_topics == 3 else {})


def test_neither_encoder_reads_the_others_hidden_units(corpus):
    model = diatom.Diatom.paper(n_plot_topics=4, n_opinion_topics=3, epochs=1)
    network, batch = untrained(model, corpus)
    (plot, _), _ = network.encode(batch(np.arange(64)).bags)
    plot.square().sum().backward()
    plot_side, opinion_side = network.encoders.deeper[0].weight.grad
    assert plot_side.any() and not opinion_side.any()


@pytest.mark.parametrize("batch_norm", ["fading", "fixed", "learnt"])
def test_each_batch_norm_saves_and_reads_a_text_alone_as_in_a_batch(corpus, tmp_path, batch_norm):
    model = diatom.Diatom.paper(
        n_plot_topics=4, n_opinion_topics=4, epochs=2, batch_norm=batch_norm
    )
    model.fit(corpus).drop_tagger()
    model.save(tmp_path / "model")
    loaded, texts = diatom.load(tmp_path / "model"), corpus.reviews["text"][:5]
    np.testing.assert_allclose(loaded.transform(texts[:1]), model.transform(texts)[:1], atol=1e-6)
    np.testing.assert_allclose(loaded.completion(texts), model.completion(texts), atol=1e-5)
    has_scales = any(name.endswith("scale") for name in model.network_weights_)
    assert has_scales == (batch_norm == "learnt")


def test_a_frozen_stage_leaves_the_classifiers_alone(corpus):
    model = diatom.Diatom.paper(n_plot_topics=4, n_opinion_topics=4, epochs=1)
    network, batch = untrained(model, corpus)
    model.classifier_from = model.adversary_from = network.settings.classifier_from = 1
    before, rows = deepcopy(dict(network.named_parameters())), corpus.rows("train")
    options = {"epochs": 2, "batch_size": 64, "learning_rate": 0.01, "patience": 1}
    history = trainer.train(network, batch, rows, rows[:0], **options)
    assert {epoch["stage"] for epoch in history} == {"autoencoder"}
    same = {name for name, now in network.named_parameters() if torch.equal(now, before[name])}
    frozen = {name for name in before if "sentiment" in name or "classifier" in name}
    assert frozen and frozen <= same
    assert "decoder.topics" not in same


@pytest.mark.parametrize(
    ("weight", "terms"),
    [
        ("orthogonality_weight", {"orthogonality"}),
        ("adversary_weight", {"adversary"}),
        ("sentiment_weight", {"sentiment"}),
        ("plot_weight", {"plot_vae", "plot_from_summary", "plot_from_review"}),
    ],
)
def test_a_weight_of_zero_switches_its_part_off(corpus, weight, terms):
    on, off = (
        set(diatom.Diatom.paper(epochs=1, **settings).fit(corpus).history_)
        for settings in ({}, {weight: 0})
    )
    assert on - off == terms


def test_the_sparse_products_have_the_dense_ones_values_and_gradients():
    rows = np.array([3, 1, 0, 3])
    bags, dense = Counts(COUNTS)[rows], torch.tensor(COUNTS[rows].toarray())
    table, other = torch.rand(2, 4, 3, dtype=torch.float64, requires_grad=True)
    torch.testing.assert_close(bags.times(table), dense @ table)
    torch.testing.assert_close(bags.product(other, table), (other @ table.T)[dense > 0])
    assert torch.autograd.gradcheck(bags.times, (table, bags.counts.clone().requires_grad_()))
    assert torch.autograd.gradcheck(bags.product, (other, table))


@pytest.mark.parametrize("fade", [0.0, 0.3, 1.0])
def test_the_decoder_equals_its_plain_formula(fade):
    fast = LogLinearDecoder(3, torch.rand(4)).double()
    plain, dense, weights = deepcopy(fast), torch.tensor(COUNTS.toarray()), torch.rand(4).double()
    code = torch.rand(4, 3, dtype=torch.float64, requires_grad=True)
    for training in (True, False):
        ours = fast.train(training).loss(code, Bags.of(COUNTS), fade)
        logits = plain.train(training).background + code @ plain.topics
        theirs = -(dense * torch.lerp(plain.norm(logits), logits, fade).log_softmax(dim=1)).sum(1)
        torch.testing.assert_close(ours, theirs)
        torch.testing.assert_close(
            torch.autograd.grad(ours @ weights, [code, *fast.parameters()], materialize_grads=True),
            torch.autograd.grad(
                theirs @ weights, [code, *plain.parameters()], materialize_grads=True
            ),
        )


def test_the_published_loss_equals_the_dense_form_that_it_is_timed_against(corpus):
    peers = runpy.run_path(Path(__file__).parents[1] / "benchmarks/peers.py")
    network, batch = untrained(diatom.Diatom.paper(epochs=1), corpus)
    rows = np.flatnonzero((corpus.plot_ids >= 0) & (corpus.label_ids >= 0))[:64]
    labels, plots = corpus.label_ids[rows], corpus.plot_ids[rows]
    arrays = corpus.counts[rows].toarray(), corpus.plot_counts[plots].toarray(), labels, plots
    dense = peers["dense_loss"](network.eval(), *map(torch.tensor, arrays), fade=0.8)
    torch.testing.assert_close(sum(network.losses(batch(rows), 0.6).values()), dense)


@pytest.mark.parametrize("model", [diatom.Diatom.paper(epochs=1), ProdLda()])
def test_a_step_never_reads_a_value_back_from_the_device(corpus, model, monkeypatch):
    """torch's meta device holds no values, so reading one, or mixing in a CPU tensor, fails."""
    monkeypatch.setattr(type(model), "_n_epochs", lambda *_: 1)
    monkeypatch.setattr(Bags, "product", lambda self, rows, table: self.pick(rows @ table.T))
    network, batch = untrained(model, corpus, torch.device("meta"))
    sum(network.losses(batch(np.arange(64)), 0.7).values()).backward()
    assert all(parameter.grad.is_meta for parameter in network.parameters())
