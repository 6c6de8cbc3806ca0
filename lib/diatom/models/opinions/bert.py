"""BERT as an encoder and DistilBERT as a classifier, run straight from their files.

The usual readers are of these two kinds. This is over twice as quick as transformers with the
same integer layers, and saves importing it. Shapes: B texts of L tokens each, W wide.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from safetensors.torch import load_file
from tokenizers import BertWordPieceTokenizer, Tokenizer
from torch import Tensor

from diatom.models.opinions.attention import attend
from diatom.models.opinions.integer import Linear, Norm, Rounded, normalise, rounded

_WORD_PIECES = ("BertTokenizer", "DistilBertTokenizer")
_EPSILON = 1e-12  # of DistilBERT's normalisations, and BERT's default
_SHALLOWEST = 3  # layers; in a classifier with fewer, the middle layer is the last


class _Names(NamedTuple):
    """What a kind of model calls its weights."""

    kind: str
    layer: str
    projections: tuple[str, str, str]  # the query, the key and the value
    linears: tuple[str, str, str]  # after attention, and the two of the feed-forward network
    norms: tuple[str, str]


_ENCODER = _Names(
    "bert",
    "encoder.layer",
    ("attention.self.query", "attention.self.key", "attention.self.value"),
    ("attention.output.dense", "intermediate.dense", "output.dense"),
    ("attention.output.LayerNorm", "output.LayerNorm"),
)
_CLASSIFIER = _Names(
    "distilbert",
    "transformer.layer",
    ("attention.q_lin", "attention.k_lin", "attention.v_lin"),
    ("attention.out_lin", "ffn.lin1", "ffn.lin2"),
    ("sa_layer_norm", "output_layer_norm"),
)


class _Layer(NamedTuple):
    project: Linear
    mix: Linear
    widen: Linear
    narrow: Linear
    attended: Norm
    finished: Norm


class Bert:
    """A `transformer.Network`. Make one with `open`."""

    def __init__(
        self, config: dict[str, Any], weights: Mapping[str, Tensor], names: _Names, tokenizer: Any
    ) -> None:
        def array(name: str) -> np.ndarray:
            return weights[name].float().numpy().copy()  # so that the mapped file is let go

        def pair(name: str) -> tuple[np.ndarray, np.ndarray]:
            return array(f"{name}.weight"), array(f"{name}.bias")

        def norm(name: str) -> Norm:
            return Norm(*pair(name), config.get("layer_norm_eps", _EPSILON))

        def layer(at: str) -> _Layer:
            joined = zip(*(pair(f"{at}.{name}") for name in names.projections), strict=True)
            mix, widen, narrow = (Linear(*pair(f"{at}.{name}")) for name in names.linears)
            norms = (norm(f"{at}.{name}") for name in names.norms)
            return _Layer(Linear(*map(np.concatenate, joined)), mix, widen, narrow, *norms)

        self.tokenizer, self.norm = tokenizer, norm("embeddings.LayerNorm")
        self.words = array("embeddings.word_embeddings.weight")
        self.places = array("embeddings.position_embeddings.weight")
        if names is _ENCODER:
            self.places = self.places + array("embeddings.token_type_embeddings.weight")[0]
            self.n_heads, depth = config["num_attention_heads"], config["num_hidden_layers"]
        else:
            self.n_heads, depth = config["n_heads"], config["n_layers"]
            self.hidden, self.output = Linear(*pair("pre_classifier")), pair("classifier")
        self.layers = [layer(f"{names.layer}.{number}") for number in range(depth)]
        self.labels = {int(at): name for at, name in config.get("id2label", {}).items()}

    @classmethod
    def open(cls, folder: Path, classifies: bool, longest: int) -> Self | None:
        """The model in `folder`, reading `longest` tokens at most; None if it is another kind."""
        names, config = _CLASSIFIER if classifies else _ENCODER, _settings(folder / "config.json")
        if (
            config.get("model_type") != names.kind
            or config.get("activation" if classifies else "hidden_act") != "gelu"
            or config.get("position_embedding_type", "absolute") != "absolute"
            or config.get("is_decoder")
            or config.get("n_layers", _SHALLOWEST) < _SHALLOWEST
            or not (folder / "model.safetensors").exists()
            or not (tokenizer := _tokenizer(folder))
        ):
            return None
        tokenizer.no_padding()
        tokenizer.enable_truncation(longest)
        saved = load_file(folder / "model.safetensors")
        weights = {name.removeprefix(f"{names.kind}."): value for name, value in saved.items()}
        try:
            return cls(config, weights, names, tokenizer)
        except KeyError:  # it has no head, or its weights have other names
            return None

    def tokenize(self, texts: list[str]) -> list[list[int]]:
        return [found.ids for found in self.tokenizer.encode_batch(texts)]

    def embed(self, ids: np.ndarray) -> np.ndarray:
        state, rows = self._start(ids)
        for layer in self.layers:
            rows = _finish(layer, self._attend(layer, rows, ids, ids.shape[1]), state)
        return state.reshape(*ids.shape, -1).mean(axis=1)

    def classify(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        (state, rows), n_asking = self._start(ids), ids.shape[1]
        for number, layer in enumerate(self.layers):
            if number == middle_layer(len(self.layers)):
                middle = state.reshape(*ids.shape, -1).mean(axis=1)
            if layer is self.layers[-1]:  # the head reads only the first token
                state, n_asking = state[:: ids.shape[1]].copy(), 1
            rows = _finish(layer, self._attend(layer, rows, ids, n_asking), state)
        hidden, (weight, bias) = np.maximum(self.hidden(rows), 0), self.output
        # A library's product would sum in another order for more rows.
        return middle, state, (hidden[:, None] * weight).sum(axis=2) + bias

    def _start(self, ids: np.ndarray) -> tuple[np.ndarray, Rounded]:
        """(B * L, W), as floats and rounded."""
        state = (self.words[ids] + self.places[: ids.shape[1]]).reshape(ids.size, -1)
        return state, normalise(state, self.norm)

    def _attend(self, layer: _Layer, rows: Rounded, ids: np.ndarray, n_asking: int) -> np.ndarray:
        """(B * n_asking, W): what each text's first tokens draw from all of its tokens."""
        projected = layer.project(rows).reshape(*ids.shape, 3, self.n_heads, -1)
        return attend(projected, n_asking).reshape(len(ids) * n_asking, -1)


def middle_layer(depth: int) -> int:
    """After this many layers, a classifier still knows what a text is about."""
    return 2 * (depth + 1) // 3


def _finish(layer: _Layer, attended: np.ndarray, state: np.ndarray) -> Rounded:
    """All of a layer that follows attention. It changes `state`."""
    rows = layer.mix.then_add_and_normalise(rounded(attended), state, layer.attended)
    return layer.narrow.then_add_and_normalise(layer.widen.then_gelu(rows), state, layer.finished)


def _tokenizer(folder: Path) -> Any:
    """None if it takes transformers to build it."""
    settings = _settings(folder / "tokenizer_config.json")
    kind = settings.get("tokenizer_class", _WORD_PIECES[0]).removesuffix("Fast")
    if kind in (*_WORD_PIECES, "PreTrainedTokenizer") and (folder / "tokenizer.json").exists():
        return Tokenizer.from_file(str(folder / "tokenizer.json"))
    if kind in _WORD_PIECES and (folder / "vocab.txt").exists():
        return BertWordPieceTokenizer(
            str(folder / "vocab.txt"),
            lowercase=settings.get("do_lower_case", True),
            strip_accents=settings.get("strip_accents"),
            handle_chinese_chars=settings.get("tokenize_chinese_chars", True),
        )
    return None


def _settings(file: Path) -> dict[str, Any]:
    return json.loads(file.read_text("utf-8")) if file.exists() else {}
