"""VALTA's two commands and its sources, from end to end."""

import json
import re
from contextlib import nullcontext

import pandas as pd
import pytest

import planted
import planted_aspects as truth
from diatom import Corpus, cli
from diatom.report import kernel


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("aspects")
    reviews = truth.reviews()
    reviews.assign(name="<i>$" + reviews["item_id"] + "$").to_csv(folder / "r.csv", index=False)
    truth.labelled(seed=1).to_csv(folder / "dev.csv", index=False)
    truth.labelled(seed=2).map(str.upper).to_csv(folder / "test.csv", index=False)

    def run(command, *options):
        words = [command, "r.csv", "--aspects=3", "--topics=2", "--items=r.csv", *options]
        return None if cli.main([*words, "--out", command]) else folder / command

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        with kernel.running() as shared:
            patch.setattr(kernel, "running", lambda: nullcontext(shared))
            yield run


def test_the_report_recovers_the_planted_aspects(run):
    out = run("aspects", "--compare", "item5", "item8")
    tree = pd.read_csv(out / "aspects.csv")
    assert planted.recovered(tree["words"].str.split(", "), truth.TOPICS, 5) == 6
    sentences = pd.read_csv(out / "sentence_aspects.csv")
    about_food = sentences["sentence"].str.contains("pasta|sushi")
    (food,) = sentences["aspect"][about_food].unique()
    assert food not in set(sentences["aspect"][sentences["sentence"].str.contains("waiter|neon")])
    near = pd.read_csv(out / "similar_items.csv").query("item_id == 'item5' and aspect == @food")
    assert [int(name[4:]) % 2 for name in near["similar_id"]] == [1, 1, 1]
    ratings = pd.read_csv(out / "ratings.csv")
    assert ((ratings["rating"] - ratings["true_rating"]) ** 2).mean() < 0.4
    assert re.search(
        r"difference is [-+]\d\.\d{3} \(95% interval", (out / "index.html").read_text("utf-8")
    )
    assert len(pd.read_csv(out / "user_profiles.csv")) == 3 * 40
    judged = pd.read_csv(out / "item_opinions.csv")
    (staff,) = sentences["aspect"][sentences["sentence"].str.contains("waiter")].unique()
    on_staff = judged[judged["aspect"].str.startswith(f"{staff} ")].sort_values("share")
    verdicts = on_staff.groupby("item_id")["polarity"].last()
    assert verdicts[["item5", "item8"]].tolist() == ["negative", "positive"]
    assert "most like &lt;i&gt;$item8$" in (out / "aspects.html").read_text("utf-8")


def test_the_text_alone_is_enough(run):
    out = run("aspects", "--columns=item_id=,user_id=,rating=", "--alike-in=1")
    assert "have no ratings" in (out / "index.html").read_text("utf-8")
    assert {file.stem for file in out.glob("*.csv")} == {"aspects", "sentence_aspects"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--paper", "--set=epochs=2"], "The fit collapsed"),
        (["--compare=item55"], "Did you mean 'item5'"),
        (["--alike-in=3"], "below 3"),
    ],
)
def test_a_collapse_or_a_mistake_gives_no_report(run, options, message, capsys):
    assert run("aspects", *options) is None
    assert message in capsys.readouterr().err.splitlines()[-1]


def test_the_experiments_give_tables_and_verdicts(run):
    options = ["--dev-sentences=dev.csv", "--test-sentences=test.csv", "--workers=1"]
    models = "mean,bias,random-words,majority-label,shuffled-genres,local-lda,valta-paper,valta,svm"
    options += [f"--models={models}", "--paper-epochs=2", "--device=cpu"]
    out = run("reproduce-valta", *options, "--cache=cache")
    fits = pd.read_csv(out / "aspect_results.csv").set_index("model")
    assert (fits.loc["valta", ["accuracy", "genre_accuracy", "stability"]] > 0.9).all(axis=None)
    assert fits.loc["random-words", "stability"].max() < 0.5
    assert fits.loc["majority-label", "accuracy"] == pytest.approx(1 / 3, abs=1e-3)
    assert fits.loc["shuffled-genres", "genre_accuracy"] == pytest.approx(7 / 15, abs=1e-3)
    assert fits.loc["valta-paper", "status"].tolist() == ["collapsed"] * 5
    aspects = pd.read_csv(out / "tables/aspects.csv").set_index("model")
    assert aspects["collapsed fits"].dropna().to_dict() == {"VALTA as published": "5 of 5"}
    verdicts = pd.read_csv(out / "tables/aspect_verdicts.csv")
    assert verdicts["verdict"][1] == "not replicated here"
    assert not verdicts["claim"].str.contains("default").any()
    ours = pd.read_csv(out / "tables/aspect_default.csv").set_index(["score", "against"])
    assert ours["outcome"]["mean squared error", "User and item biases"] == "better"


def test_a_quick_run_shows_the_sweep_and_gives_no_verdict(run):
    out = run("reproduce-valta", "--models=valta-tuned", "--quick", "--workers=1", "--cache=cache")
    sweep = pd.read_csv(out / "tables/sweep.csv")
    assert sweep["learning rate"].tolist() == [0.001, 0.003, 0.01]
    (chosen,) = sweep["learning rate"][sweep["chosen"] == "yes"]
    fits = pd.read_csv(out / "aspect_results.csv")
    assert fits["learning_rate"].tolist() == [chosen] * 2
    assert (out / "figures/sweep.png").exists()
    assert set(pd.read_csv(out / "tables/aspect_verdicts.csv")["verdict"]) == {"not testable here"}


def test_a_quick_run_takes_no_budget(run, capsys):
    assert run("reproduce-valta", "--quick", "--seeds=5") is None
    assert "--quick sets --seeds" in capsys.readouterr().err


def test_models_that_need_no_fit_can_run_alone(run):
    out = run("reproduce-valta", "--models=shuffled-genres")
    assert pd.read_csv(out / "tables/genres.csv")["model"].tolist() == ["Shuffled genres"]


def source(tmp_path, name, *contents):
    paths = [tmp_path / str(number) for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_text(content)
    assert cli.main(["source", name, *map(str, paths), "--out", str(tmp_path / "out")]) == 0
    assert len(Corpus.read(tmp_path / "out/reviews.parquet").classes) == 1
    return pd.read_parquet(tmp_path / "out/reviews.parquet")


def test_yelp_keeps_the_restaurants(tmp_path):
    kinds = {"a": "Restaurants, Pizza", "b": "Dentists", "c": None}
    businesses = [{"business_id": k, "name": k.upper(), "categories": v} for k, v in kinds.items()]
    review = {"user_id": "u", "stars": 5, "text": "Crisp crust."}
    reviews = [review | {"review_id": key * 2, "business_id": key} for key in kinds]
    table = source(
        tmp_path, "yelp", *("\n".join(map(json.dumps, x)) for x in (reviews, businesses))
    )
    assert table[["review_id", "name", "genre"]].to_numpy().tolist() == [["aa", "A", "Pizza"]]


@pytest.mark.parametrize("as_literals", [False, True])
def test_beer_advocate_in_both_layouts(tmp_path, as_literals):
    record = {"beer/beerId": "007", "beer/style": "Stout", "review/overall": "4.5"}
    record |= {
        "review/text": "Head: thick.",
        f"{'user' if as_literals else 'review'}/profileName": "u",
    }
    block = f"{record}\n{{}}" if as_literals else "".join(f"{k}: {v}\n" for k, v in record.items())
    table = source(tmp_path, "beer", f"{block}\n" * 2)
    found = table[["item_id", "user_id", "text", "genre"]].to_numpy().tolist()
    assert found == [["007", "u", "Head: thick.", "Stout"]] * 2
