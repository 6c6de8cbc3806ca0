"""BibTeX citations of models and reports."""

import re

import pandas as pd
import pytest

import diatom
import planted
from diatom import cli
from diatom.models import citing, kinds
from diatom.models.baselines.gibbs_lda import GibbsLda
from diatom.report import references


def keys(bibtex):
    return re.findall(r"(?m)^@\w+\{(\w+),", bibtex)


def test_each_reference_is_whole_and_is_used():
    everything = citing._ENTRIES.read_text("ascii")
    used = " ".join([*citing.WORKS.values(), *citing.PRETRAINED.values()]).split()
    assert sorted(keys(everything)) == sorted(set(used))
    for entry in everything.split("\n\n"):
        assert entry.count("{") == entry.count("}")
        assert all(f"\n  {name} = " in entry for name in ("author", "title", "year"))


def test_citations_of_models_and_names(model, recwarn):
    class Mine(GibbsLda):
        pass

    ours = ["pergola2021diatom", "hutto2014vader", "sievert2014ldavis"]
    assert keys(diatom.citations(model, "diatom-paper")) == ours
    assert keys(diatom.citations("C_V", "imdb"))[:2] == ["roder2015coherence", "maas2011imdb"]
    assert diatom.citations(Mine()) == diatom.citations("gibbs-lda") != ""
    assert keys(diatom.citations(diatom.OpinionMiner(encoder="intfloat/e5-base"))) == ["wang2022e5"]
    assert diatom.citations("mean") == ""
    assert "@" in diatom.citations(*kinds.KINDS)
    assert not recwarn
    with pytest.warns(UserWarning, match="Did you mean 'prodlda'"):
        assert diatom.citations("prodldaa") == ""


def test_a_comparison_cites_only_what_its_tables_hold(tmp_path):
    fits = {"model": ["ntm", "diatom-paper:0.2", "my-own"], "c_v": 0.4, "uniqueness": None}
    pd.DataFrame(fits).to_csv(tmp_path / "results.csv")
    pd.DataFrame({"model": ["jst"]}).to_csv(tmp_path / "documents.csv")
    pd.DataFrame({"model": ["lda"]}).to_csv(tmp_path / "aspect_results.csv")  # which is Gibbs's
    references.write(tmp_path, [{"sentences": ["builtin"]}])
    assert set(keys((tmp_path / "references.bib").read_text())) == {
        *("diatomkit", "pergola2021diatom", "roder2015coherence", "pang2004subjectivity"),
        *("ding2018ntm", "reimers2019sbert", "wang2020minilm"),
        *("blei2003lda", "griffiths2004gibbs", "lee2022tomotopy"),
    }


def test_a_report_links_the_references_of_its_run(run):
    out = run(planted.tables(120)[0], None, "--topics", "4")
    assert 'href="references.bib"' in (out / "index.html").read_text("utf-8")
    cited = set(keys((out / "references.bib").read_text()))
    assert {"pergola2021diatom", "hutto2014vader", "bouma2009npmi", "wilson1927interval"} <= cited
    assert not {"sanh2019distilbert", "maas2011imdb", "esmaeili2019valta", "lin2009jst"} & cited


def test_valta_s_report_cites_the_reader_of_its_opinions(run, tmp_path):
    planted.tables(200)[0].to_csv(reviews := tmp_path / "reviews.csv", index=False)
    words = ["aspects", reviews, "--aspects", 4, "--topics", 1, "--out", tmp_path / "out"]
    assert cli.main(list(map(str, words))) == 0
    cited = set(keys((tmp_path / "out/references.bib").read_text()))
    assert {"esmaeili2019valta", "hutto2014vader"} <= cited
    assert not {"sanh2019distilbert", "pergola2021diatom"} & cited


def test_a_user_s_own_references_are_not_overwritten(run, tmp_path, capsys):
    (mine := tmp_path / "out/references.bib").parent.mkdir()
    mine.write_text("@book{mine,}")
    assert run(planted.tables(120)[0], folder=tmp_path) is None
    assert "references.bib was not written by diatom-kit" in capsys.readouterr().err
    assert mine.read_text() == "@book{mine,}"
