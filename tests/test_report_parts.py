import base64
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from matplotlib.figure import Figure
from nbformat import v4

import diatom
from diatom.analysis import dataset, examples, topics
from diatom.analysis import names as naming
from diatom.report import pages, sheets, show, style, tagged
from diatom.report.topic_names import TopicNames

TOPICS = pd.DataFrame(
    {
        "topic": ["plot_1", "opinion_1", "opinion_2"],
        "block": ["plot", "opinion", "opinion"],
        "tone": ["mixed", "positive", "negative"],
        "name": ["Space", "Superb", "Dull"],
        "words": [["rocket", "planet", "alien"], ["superb", "vivid", "subtle"], ["dull", "slow"]],
    }
)


def test_csv_keeps_formulas_as_text_and_ids_as_they_are(tmp_path):
    ids = ["007", "7", "-a7X", 'é,"\n', "=SUM(A1)"]
    texts = ["=1+1", " @a", "-1", "- dull", None]
    table = pd.DataFrame({"item_id": ids, "=text": texts, "n": [-1.5, np.nan, 0, 1, 2]})
    sheets.write_csv(table, tmp_path / "t.csv")
    back = pd.read_csv(tmp_path / "t.csv", dtype={"item_id": str})
    assert back["item_id"].tolist() == [*ids[:4], "'=SUM(A1)"]
    assert back["'=text"].fillna("gap").tolist() == ["'=1+1", "' @a", "-1", "'- dull", "gap"]
    assert back["n"].equals(table["n"])


def test_a_workbook_opens_whatever_a_review_holds(tmp_path):
    texts = [f"a{odd}b 😀" for odd in "\uffff\ufffe\x00\x0b\ud800"]
    table = pd.DataFrame({"te\uffffxt": pd.Series(texts, dtype=object), "n": [np.inf, 1, 2, 3, 4]})
    sheets.write_workbook({"Items": table}, tmp_path / "a.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "a.xlsx")["Items"].values)
    assert rows == [("text", "n"), *(("ab 😀", n) for n in ("inf", 1, 2, 3, 4))]


def test_notes_on_how_a_file_was_read_are_among_the_cautions(corpus):
    noted = replace(corpus, origin=corpus.origin | {"notes": ["Row 9 is a total."]})
    assert dataset.cautions(noted)[0] == "Row 9 is a total."
    assert dataset.cautions(replace(corpus, origin={})) == dataset.cautions(noted)[1:]


def test_an_undefined_score_is_null(tmp_path):
    sheets.write_scores(
        {"a": np.nan, "b": np.float32("inf"), "c": np.int64(3)}, tmp_path / "m.json"
    )
    found = json.loads((tmp_path / "m.json").read_text())
    assert [found[key] for key in "abc"] == [None, None, 3]


def test_a_name_joins_a_phrase_and_keeps_a_names_capital():
    texts = ["special effects", "cheap", "met Godzilla", "monster"] * 10
    texts = np.random.default_rng(0).permutation(texts * 5)
    filler = [f"word{a}{b}" for a in "abcdefghijklmnopqrst" for b in "abcdefghij"]
    corpus = diatom.Corpus.read(
        pd.DataFrame({"text": [f"{t} {f}" for t, f in zip(texts, filler, strict=True)]}),
        phrases=False,
    )
    words = ["effect", "godzilla", "cheap", "special", "monster"]
    topics = pd.DataFrame({"topic": ["a", "b", "c"], "words": [words] * 3})
    names = naming.automatic(topics, corpus)
    assert names[0] == "Special effects, Godzilla, cheap"
    assert names.is_unique


def test_a_name_follows_its_words_to_another_fit(tmp_path):
    edited = TOPICS.assign(name=["=Space", "Wonderful", "Boring"])
    sheets.write_csv(edited, tmp_path / "topics.csv")
    refit = TOPICS.assign(words=[TOPICS["words"][0], ["witty", "sharp"], TOPICS["words"][1]])
    own = TopicNames(tmp_path / "new")
    own.give(refit, {}, str(tmp_path / "topics.csv"))
    column, unused = own.apply(refit)
    assert (column.tolist(), unused) == (["=Space", "Superb", "Wonderful"], ["Boring"])
    with pytest.raises(diatom.DiatomError, match="Did you mean 'plot_1'"):
        own.give(TOPICS, {"plot1": "Space"})


def test_a_number_that_rounds_to_nothing_has_no_sign():
    cells = [show.cell(-1e-9), show.cell(-1e-9, ".0%"), show.cell(-0.004)]
    assert cells == ["0.000", "0%", "-0.004"]


def test_a_cell_s_svg_is_on_its_page():
    svg = '<svg xmlns="http://www.w3.org/2000/svg"><circle r="4"/></svg>'
    output = v4.new_output("display_data", {"image/svg+xml": svg, "text/plain": "<Figure>"})
    executed = v4.new_notebook(cells=[v4.new_code_cell("", outputs=[output])])
    _, shown = pages.Page.of("drawn", executed, {}, 0).blocks[-1]
    assert f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}" in shown


def test_topics_of_mixed_tone_are_among_the_leading_ones():
    table = TOPICS.assign(tone="mixed", polarity=0.0, prevalence=0.3, npmi_held_out=0.1, flags="")
    leading = topics.leading(table)
    assert {kind: len(part) for kind, part in leading.items()} == {"mixed": 2, "plot": 1}


def test_items_take_their_names_and_a_shared_one_its_id(tmp_path):
    reviews = pd.DataFrame({"item_id": list("abcd"), "text": "A fine evening."})
    (tmp_path / "i.csv").write_text("item_id,name\na,Hamlet\nb,HAMLET\nc,Heat\n")
    named = dataset.with_item_names(diatom.Corpus.read(reviews), tmp_path / "i.csv")
    assert examples.item_titles(named).tolist() == ["Hamlet (a)", "HAMLET (b)", "Heat", "d"]
    (tmp_path / "i.csv").write_text("item_id,name\nx,Hamlet\n")
    with pytest.raises(diatom.DiatomError, match="names none of the reviewed items"):
        dataset.with_item_names(named, tmp_path / "i.csv")


def test_a_corpus_and_a_model_display_as_tables(corpus, model):
    assert "600 reviews" in corpus._repr_html_()
    assert ", ".join(model.topics()["words"][0]) in model._repr_html_()
    assert diatom.Diatom()._repr_html_() is None


def test_a_tagged_review_keeps_its_text():
    text = "A <b>fine</b> film.<br />It ends."
    tags = pd.DataFrame(
        {"text_index": 0, "start": [0, 25], "end": [19, 33], "label": ["Positive", "Plot"]}
    )
    shown = tagged.reviews([text], tags.assign(confidence=0.9))
    assert "<b>fine" not in shown
    assert shown.striptags().endswith("A <b>fine</b> film. It ends.")


def test_a_log_axis_is_labelled_in_plain_numbers():
    axis = Figure().add_subplot()
    style.log_x(axis)
    axis.set_xlim(1, 1000)
    labels = {label.get_text() for label in axis.get_xticklabels(which="both")}
    assert {"1", "10", "1000"} <= labels
    assert not any("$" in label for label in labels)


def test_the_analysis_needs_no_html_figure_or_notebook():
    script = (
        "import pkgutil, sys, diatom.analysis as a\n"
        "for m in pkgutil.iter_modules(a.__path__): __import__(f'diatom.analysis.{m.name}')\n"
        "print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "diatom.analysis.topics" in loaded
    assert not loaded & {"matplotlib", "IPython", "jinja2", "markupsafe", "diatom.report"}
