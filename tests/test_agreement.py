"""Reading exports, the agreement figures, and their report."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from diatom import DiatomError, cli, metrics
from diatom.annotation import LABELS, read_annotations, read_sentences

TEXTS = {
    "003": "None",
    "3": "Déjà vu 🎬,\nagain",
    "004": "Same",
    "005": "Same",
    "006": "=1+1 <script>",
}
ANSWERS = {
    "admin": {},
    "a.b": {"003": ["None"], "3": ["Plot"], "004": ["Positive"], "006": ["Plot", "Positive"]},
    "$c$": {"003": ["None"], "3": ["Plot"], "004": ["Negative"], "005": ["Plot"], "006": ["Plot"]},
}
DECIDED = {"003": "None", "3": "Plot", "005": "Plot", "006": "Plot"}


def export(answers, kind="jsonl", first_id=1):
    """One member's file, as Doccano writes it."""
    rows = [
        {"id": at, "text": text, "sentence_id": key, "label": answers.get(key, []), "Comments": []}
        for at, (key, text) in enumerate(TEXTS.items(), first_id)
    ]
    if kind == "jsonl":
        return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    table = pd.DataFrame(rows)
    return table.assign(label=table["label"].str.join("#"), Comments="").to_csv(index=False)


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def decided(annotations):
    return annotations.labels().set_index("sentence_id")["label"].dropna().to_dict()


def noisy_votes(seed, size=200, people="abcd", gaps=0.3):
    rng = np.random.default_rng(seed)
    truth = rng.choice(LABELS, (size, 1), p=[0.4, 0.3, 0.2, 0.1])
    shape = size, len(people)
    votes = np.where(rng.random(shape) < 0.8, truth, rng.choice(LABELS, shape))
    return pd.DataFrame(votes, columns=list(people)).mask(rng.random(shape) < gaps)


@pytest.mark.parametrize("seed", range(3))
def test_kappa_equals_scikit_learn_s(seed):
    votes = noisy_votes(seed)
    pairs, summary = metrics.pairwise_agreement(votes)
    assert len(pairs) == 6
    for pair in pairs.itertuples():
        both = votes[[pair.annotator_a, pair.annotator_b]].dropna().to_numpy().T
        assert pair.n == both.shape[1]
        assert pair.kappa == pytest.approx(cohen_kappa_score(*both), abs=1e-12)
        assert metrics.cohen_kappa(*both) == pytest.approx(pair.kappa)
        assert pair.low < pair.kappa < pair.high
    assert list(summary["value"][:3]) == pytest.approx(pairs["kappa"].agg(["min", "mean", "max"]))


def test_the_interval_is_as_wide_as_kappa_varies():
    samples = [noisy_votes(seed, people="ab", gaps=0) for seed in range(200)]
    spread = np.std([metrics.cohen_kappa(votes["a"], votes["b"]) for votes in samples])
    (pair,) = metrics.pairwise_agreement(samples[0])[0].itertuples()
    assert pair.high - pair.low == pytest.approx(2 * 1.96 * spread, rel=0.2)


def test_alpha_matches_krippendorff_s_worked_example():
    rows = ["123321412   ", "1233224125 3", " 3332342251 ", "12332441251 "]
    cells = [[None if mark == " " else mark for mark in row] for row in rows]
    assert metrics.krippendorff_alpha(pd.DataFrame(cells).T) == pytest.approx(0.743, abs=5e-4)


def test_what_is_undefined_stays_undefined():
    votes = pd.DataFrame({"a": ["Plot"] * 12 + ["None"], "b": ["Plot"] * 12 + [None]})
    pairs, summary = metrics.pairwise_agreement(votes)
    assert pairs[["kappa", "low", "high"]].isna().all(axis=None)
    assert summary["value"].isna().all()
    pairs, summary = metrics.pairwise_agreement(votes.assign(c=votes["a"]))
    assert summary["value"]["mean_kappa"] == 1
    assert pairs["kappa"].count() == 1
    pairs, summary = metrics.pairwise_agreement(votes[["a"]])
    assert pairs.empty
    assert summary.isna().all(axis=None)


def test_agreement_by_label():
    votes = pd.DataFrame({"a": list("xxxy"), "b": list("xxyy")})
    assert metrics.confusion(votes).to_numpy().tolist() == [[4, 1], [1, 2]]
    table = metrics.label_agreement(votes)
    assert list(table["specific"]) == pytest.approx([4 / 5, 2 / 3])
    assert list(table["alpha"]) == pytest.approx([metrics.krippendorff_alpha(votes)] * 2)


@pytest.mark.parametrize("kind", ["jsonl", "csv"])
@pytest.mark.parametrize("packing", ["zip", "folder", "a project each"])
def test_an_export_is_read(tmp_path, kind, packing):
    files = {
        f"{name}.{kind}": export(answers, kind, 1 + 5 * at * (packing == "a project each"))
        for at, (name, answers) in enumerate(ANSWERS.items())
    } | {f"idle.{kind}": "\n"}
    if packing == "zip":
        zipped(tmp_path / "e.zip", files | {"__MACOSX/._admin.csv": b"\0\xff"})
    for name, content in files.items():
        if packing == "folder":
            (tmp_path / name).write_bytes(content.encode())
        elif packing == "a project each":
            zipped(tmp_path / f"{name}.zip", {name: content})
    found = read_annotations(tmp_path)
    assert found.texts == TEXTS
    assert decided(found) == DECIDED
    assert found.independent_votes().count().to_dict() == {"$c$": 5, "a.b": 3}
    assert "several labels" in found.notes[0]


def test_repeated_rows_and_a_later_export_erase_nothing(tmp_path):
    twice = export({"003": ["Plot"], "004": ["Plot"]}) + export({"3": ["None"]}, first_id=6)
    early = zipped(tmp_path / "early.zip", {"ana.jsonl": twice})
    late = zipped(tmp_path / "late.zip", {"ana.jsonl": export({"004": ["Negative"]})})
    found = read_annotations([early, late])
    assert decided(found) == {"003": "Plot", "3": "None", "004": "Negative"}
    assert "the later file counts" in found.notes[0]
    assert found.why_no_kappa() == "All the labels come from one annotator, ana."


def test_a_collaborative_export_gives_labels_and_no_kappa(tmp_path):
    answers = {"003": ["Plot"], "3": ["None", "Plot", "None"], "004": ["Plot", "None"]}
    found = read_annotations(zipped(tmp_path / "e.zip", {"all.jsonl": export(answers)}))
    assert decided(found) == {"003": "Plot", "3": "None"}
    assert "does not say who labelled what" in found.why_no_kappa()


def test_mobo_s_files_are_read_and_their_ids_do_not_clash(tmp_path):
    def line(number, text, *votes):
        marks = [{"label": label, "user": user} for label, user in votes]
        return (
            json.dumps({"id": number, "text": text, "annotations": marks, "meta": {"a": 1}}) + "\n"
        )

    (tmp_path / "a.json").write_text(line(1, "A", (0, 1), (0, 2)) + line(2, "B", (1, 1), (2, 1)))
    (tmp_path / "b.json").write_text(line(1, "C", (3, 1)) + line(3, "D", (2, 2)) + line(4, "E"))
    sentences = read_sentences(tmp_path)
    assert sentences.to_numpy().tolist() == [["A", "Positive"], ["C", "None"], ["D", "Plot"]]
    assert list(read_annotations(tmp_path).independent_votes()) == ["user 1", "user 2"]


def test_any_table_of_text_and_label_is_read(tmp_path):
    (tmp_path / "s.csv").write_text("Mine\nSentence;Label\nOne;none\nTwo; PLOT \nThree;\n")
    frame = pd.DataFrame({"text": ["Four"], "label": ["Positive"]})
    sentences = read_sentences([tmp_path / "s.csv", frame])
    assert sentences.to_numpy().tolist() == [["One", "None"], ["Two", "Plot"], ["Four", "Positive"]]
    title, undecided = sentences.attrs["notes"]
    assert "above the header, from 'Mine'" in title
    assert "left out: 1 of 4" in undecided


def test_spellings_of_a_label_or_an_annotator_are_one_and_a_gap_is_no_vote():
    rows = [
        (1, "Ana", "pos"), (1, "Bo", "Positive"), (2, "ana ", "NEG."), (2, "Bo", "negative"),
        (3, "Ana", "N/A"), (3, "Bo", "None"), (4, "ANA", "#N/A"), (4, "Bo", "Plot"),
        (5, "Ana", "Irony"), (5, "Bo", "irony"),
    ]  # fmt: skip
    table = pd.DataFrame(rows, columns=["sentence_id", "annotator", "label"]).assign(text="A")
    found = read_annotations(table)
    assert found.independent_votes().count().to_dict() == {"Ana": 3, "Bo": 5}
    assert list(decided(found).values()) == ["Positive", "Negative", "None", "Plot", "Irony"]
    assert list(found.labels()["status"]) == ["agreed", "agreed", "single", "single", "agreed"]
    assert "'Ana' and 'ana' are taken as one person" in found.notes[0]
    with pytest.raises(DiatomError, match=r"row 1: the label 'Postive'.*mean 'Positive'"):
        read_annotations(table.replace("pos", "Postive"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("s.csv", "text,label\nOne,Postive\n", "Did you mean 'Positive'"),
        ("s.csv", "text,verdict\nOne,Plot\n", r"s\.csv has no column for the label"),
        ("s.csv", "text,label\nOne,\n", "No sentence has a decided label"),
        ("s.csv", "", "hold no sentences"),
        ("s.zip", "not a zip", r"s\.zip cannot be read"),
        ("s.jsonl", '{"text": "One", "label": [[0, 3, "Name"]]}', "mark spans"),
        ("s.json", '{"text": "One", "annotations": [{"label": 7}]}', "not one of MOBO's labels"),
    ],
)
def test_bad_input_is_explained(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(DiatomError, match=message):
        read_sentences(tmp_path / name)


def test_third_votes_stay_out_of_a_round_s_kappa(tmp_path):
    found = read_annotations("example")
    pairs, _ = metrics.pairwise_agreement(found.independent_votes())
    assert list(pairs["n"]) == [20, 20, 20]
    assert cli.main(["annotate", "agreement", "example", "--out", str(tmp_path)]) == 0
    page = (tmp_path / "annotation.html").read_text("utf-8")
    assert "leaves out 10 third votes" in page
    rows = page.partition(">Outcome<")[2].split("<tr>")[1:4]
    assert [">undecided<" in row for row in rows] == [True, True, False]


def test_the_report(tmp_path):
    answers = ANSWERS | {"e": {"005": ["Plot"], "006": ["Plot"]}}
    files = {f"{name}.jsonl": export(given) for name, given in answers.items()}
    out, source = tmp_path / "out", zipped(tmp_path / "one, two.zip", files)
    assert cli.main(["annotate", "agreement", str(source), "--out", str(out)]) == 0
    kappa = pd.read_csv(out / "kappa.csv").set_index(["annotator_a", "annotator_b"])
    assert list(kappa["n"]) == [3, 2]
    assert list(kappa["kappa"]) == pytest.approx([4 / 7, np.nan], nan_ok=True)
    labels = pd.read_csv(out / "labels.csv", dtype=str, keep_default_na=False)
    assert list(labels["label"]) == ["None", "Plot", "", "Plot", "Plot"]
    assert labels["text"].iloc[-1] == "'=1+1 <script>"
    index = (out / "index.html").read_text("utf-8")
    for part in ("0.571", "undefined", "every vote in it counts", "=1+1 &lt;script&gt;"):
        assert part in index
    assert index.count("<img") == index.count("<figure-export") == 2

    source = zipped(tmp_path / "shared.zip", {"all.jsonl": export({"3": ["Plot"]})})
    assert cli.main(["annotate", "agreement", str(source), "--out", str(out)]) == 0
    assert "does not say who labelled what" in (out / "index.html").read_text("utf-8")
    assert pd.read_csv(out / "kappa.csv").empty

    alike = {f"{name}.jsonl": export({"005": ["Plot"], "006": ["Plot"]}) for name in "ab"}
    source = zipped(tmp_path / "alike.zip", alike)
    assert cli.main(["annotate", "agreement", str(source), "--out", str(out)]) == 0
    assert (out / "index.html").read_text("utf-8").count("<b>undefined</b>") == 4
