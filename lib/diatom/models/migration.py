"""Opening the models that earlier releases saved.

Version 1 kept a model's state as two flat collections, "facts" and named arrays. Version 2 keeps
it as state.py describes. As that refers to arrays by name, only the JSON has to be rewritten.
Version 3 has more settings for the published DIATOM.
"""

from collections.abc import Iterable
from typing import Any

from diatom.corpus import Tokenizer
from diatom.models.kinds import KINDS

Json = dict[str, Any]

#: Settings that version 1 stored, and that these kinds never read.
_UNUSED_SETTINGS = {
    "diatom": ["network", "dropout", "hidden"],
    "diatom-paper": ["network", "warm_start", "lean_weight", "coherence_weight", "word_evidence"],
    "valta": ["dropout", "hidden"],
    "valta-paper": ["dropout"],
}
#: A fact or an array NAME became the attribute NAME_, except for these.
_RENAMED = {
    "history": "training_log_",
    "lean": "plot_scores_",
    "biases": "n_biases_",
    "classes": "topic_classes_",
    "weights": "coefficients_",
    "offsets": "intercepts_",
    "valences": "lexicon_weights_",
    "item": "item_factors_",
    "user": "user_factors_",
}
_PROFILE = ("reviews", "sentences", "importance", "topics")


def from_version_1(body: Json, array_names: Iterable[str]) -> Json:
    """The version 2 form of a version 1 model.json. Loading ignores state that no class declares.

    A user's own kind keeps its name, and the plain rule for its attributes.
    """
    facts, arrays = body["facts"], {name: name for name in array_names}
    kind = next((new for new, row in KINDS.items() if row.version_1 == body["kind"]), body["kind"])
    if kind == "diatom" and body["settings"]["network"] == "paper":
        kind = "diatom-paper"
    renamed = _RENAMED if kind in KINDS else {"history": _RENAMED["history"]}
    state = {renamed.get(name, f"{name}_"): value for name, value in (facts | arrays).items()}
    terms = [*body["vocabulary"], *(facts.get("evidence_words") or ())]
    state |= {
        "tokenizer_": Tokenizer.from_version_1(body["tokenizer"], terms).to_json(),
        "vocabulary_": body["vocabulary"],
        "fitted_on_": None,
        "network_weights_": _under("network.", arrays),
    }
    if kind in ("diatom", "diatom-paper"):
        state |= _diatom_state(facts, arrays, body["tokenizer"]["language"])
    if kind == "diatom":
        state["reader_1_"] = {"weights": state["network_weights_"]}
        state["sizes_"] = [body["settings"][f"n_{block}_topics"] for block in ("plot", "opinion")]
    if kind in ("valta", "valta-paper"):
        state |= _valta_state(facts, arrays)
    unused = _UNUSED_SETTINGS.get(kind, [])
    settings = {name: value for name, value in body["settings"].items() if name not in unused}
    return {"kind": kind, "settings": settings, "state": state}


def from_version_2(body: Json) -> Json:
    """The version 3 form of a version 2 model.json."""
    if body["kind"] != "diatom-paper":
        return body
    weights = {
        name.replace("plot_network.encoder.", "plot_network.encoders."): array
        for name, array in body["state"]["network_weights_"].items()
    }
    settings = body["settings"] | {"layers": 1, "batch_norm": "fading", "momentum": 0.99}
    return body | {"settings": settings, "state": body["state"] | {"network_weights_": weights}}


def _diatom_state(facts: Json, arrays: dict[str, str], language: str) -> Json:
    state: Json = {"word_classifier_": None, "tagger_": None}
    if words := facts.get("evidence_words"):
        state["word_classifier_"] = {"words": words, **_under("evidence_", arrays)}
    if old := facts.get("tagger"):
        weights = {n: array for n, array in _under("tagger.", arrays).items() if "." not in n}
        tagger = {
            "has_plots": old["has_plots"],
            "has_signs": old["has_signs"],
            "is_version_1": True,
        }
        # It read the corpus's words alone, which a blend's defaults still do.
        reader = {"language": language}
        tagger["polarity"] = {"reader": reader, "head": None, "words": weights, "blend": {}}
        if old.get("scores"):
            tagger["taught"] = {
                "correction": {"weights": _under("tagger.taught.", arrays), "kept": [0, 0, 0]},
                "scores": old["scores"],
                "encoder": old["encoder"],
                "labels": old["labels"],
                "notes": old.get("sentence_notes", []),
            }
        state["tagger_"] = tagger
    return state


def _valta_state(facts: Json, arrays: dict[str, str]) -> Json:
    profiles, rating_inputs = {}, {}
    for role in ("item", "user"):
        rating_inputs[role] = _under(f"{role}.", arrays)
        profiles[role] = {name: rating_inputs[role].pop(name) for name in _PROFILE}
    return {
        "scale_": facts["scale"] or None,
        "profiles_": profiles,
        "rating_inputs_": rating_inputs,
        "mean_review_": _under("usual.", arrays),
        "head_": arrays.get("head"),
    }


def _under(prefix: str, arrays: dict[str, str]) -> dict[str, str]:
    return {name.removeprefix(prefix): name for name in arrays if name.startswith(prefix)}
