import gzip
import json
import shutil
import tracemalloc
from pathlib import Path

import pandas as pd
import pytest

from diatom import Corpus, DiatomError, cli
from diatom.corpus import sources, sources_aspects
from diatom.corpus.sources import streams


def write(path, records, form=json.dumps):
    with (gzip.open if path.suffix == ".gz" else open)(path, "wt", encoding="utf-8") as file:
        file.writelines(form(record) + "\n" for record in records)
    return path


@pytest.fixture
def acl(tmp_path):
    """Eleven positive reviews, so that review 10 sorts before review 2 by name."""
    films = {("train", "pos"): ["tt01"] * 10 + ["tt02"], ("test", "neg"): ["tt02", "tt09", "tt02"]}
    for (part, side), ids in films.items():
        folder = tmp_path / "aclImdb" / part / side
        folder.mkdir(parents=True)
        addresses = "".join(f"http://example.org/title/{film}/usercomments\n" for film in ids)
        (folder.parent / f"urls_{side}.txt").write_text(addresses)
        for number, film in enumerate(ids):
            text = f"Café scene {number}.<br /><br />About {film}."
            (folder / f"{number}_{9 if side == 'pos' else 2}.txt").write_text(text, "utf-8")
    (tmp_path / "aclImdb/train/unsup").mkdir()
    (tmp_path / "aclImdb/train/unsup/0_0.txt").write_text("Not labelled.")
    return tmp_path / "aclImdb"


@pytest.fixture(params=["csv", "folder"])
def mpst(tmp_path, request):
    rows = [
        ("tt01", 'The "One"', "A sailor\nsails."),
        ("tt02", "Two", "A knight."),
        ("tt03", "", "X"),
    ]
    table = pd.DataFrame(rows, columns=["imdb_id", "title", "plot_synopsis"]).assign(tags="a, b")
    if request.param == "csv":
        table.assign(split="val").to_csv(tmp_path / "mpst.csv", index=False)
        return tmp_path / "mpst.csv"
    raw = tmp_path / "MPST/final_plots_wiki_imdb_combined/raw"
    raw.mkdir(parents=True)
    for film, _, plot in rows:
        (raw / f"{film}.txt").write_text(plot)
    titles = table[["imdb_id", "title", "tags"]]
    titles.to_csv(tmp_path / "MPST/id_title_tags.tsv", sep="\t", index=False, quoting=1)
    return tmp_path / "MPST"


@pytest.mark.parametrize("packing", [None, "gztar", "zip"])
def test_imdb_joins_reviews_to_their_films(acl, mpst, packing):
    if packing:
        acl = shutil.make_archive(acl, packing, acl.parent, acl.name)
    reviews, plots = sources.imdb(acl, mpst)
    assert reviews["item_id"].value_counts().to_dict() == {"tt01": 10, "tt02": 3}
    assert all(film in text for film, text in zip(reviews["item_id"], reviews["text"], strict=True))
    assert reviews.iloc[0].tolist() == [
        "test-neg-0", "tt02", "Café scene 0.\n\nAbout tt02.", 2, "negative"
    ]  # fmt: skip
    assert plots.iloc[0].tolist() == ["tt01", 'The "One"', "A sailor\nsails."]
    assert set(sources.imdb(acl, mpst, top_items=1)[0]["item_id"]) == {"tt01"}


@pytest.mark.parametrize("spoiler_file", [False, True])
def test_goodreads_joins_editions_and_drops_books_without_a_description(tmp_path, spoiler_file):
    fields = ["book_id", "work_id", "title", "description", "language_code"]
    books = [
        ("1", "w1", "Sea", "", "eng"),
        ("2", "w1", "Sea (paperback)", "A <i>whale</i> hunt.", "en-GB"),
        ("3", "w2", "Blank", "", "eng"),
        ("4", "w1", "Mer", "Une baleine.", "fre"),
        ("5", "w3", "Castle", "A queen.", ""),
    ]
    sentences = {"review_sentences": [[0, "Fine book."], [1, "He dies."]]}
    text = sentences if spoiler_file else {"review_text": "Fine book. He dies."}
    reviews = [
        {"review_id": f"r{at}", "user_id": "u", "book_id": book, "rating": at % 6, **text}
        for at, book in enumerate("112333344455")
    ]
    files = (
        write(tmp_path / "reviews.json.gz", reviews),
        write(tmp_path / "books.json.gz", [dict(zip(fields, book, strict=True)) for book in books]),
    )
    kept, plots = sources.goodreads(*files)
    assert kept["item_id"].tolist() == ["w1"] * 3 + ["w3"] * 2
    assert set(kept["text"]) == {"Fine book. He dies."}
    assert kept["rating"].isna().tolist() == [True] + [False] * 4
    assert plots["plot"][0].split() == ["A", "whale", "hunt."]
    assert sources.goodreads(*files, top_items=1)[1]["item_id"].tolist() == ["w1"]


def amazon_files(folder, year, n_other=0):
    rows = [("007", 5.0), ("007", 1.0), ("7", 3.0)] + [("none", 4.0)] * (3 + n_other)
    text = "Brilliant acting, tedious ending. " * 20
    reviews = [
        {"rating": stars, "text": text, "user_id": "u", "asin": "variant", "parent_asin": item}
        if year == 2023
        else {"overall": stars, "reviewText": text, "reviewerID": "u", "asin": item}
        for item, stars in rows
    ]
    key = "parent_asin" if year == 2023 else "asin"
    plot = "Spies &amp; guns" if year == 2014 else ["<p class='x'>Spies &amp; guns</p>", ""]
    products = [{key: "none"}] + [
        {key: k, "title": "It's", "description": plot} for k in ("7", "007")
    ]
    form = repr if year == 2014 else json.dumps
    return write(folder / "reviews.json", reviews), write(folder / "meta.json.gz", products, form)


@pytest.mark.parametrize("year", [2014, 2018, 2023])
def test_amazon_reads_each_release(tmp_path, year):
    reviews, plots = sources.amazon(*amazon_files(tmp_path, year), top_items=1)
    assert reviews[["item_id", "rating"]].to_numpy().tolist() == [["007", 5.0], ["007", 1.0]]
    assert plots.to_numpy().tolist() == [["007", "It's", "Spies & guns"]]


def test_the_command_writes_tables_that_a_corpus_reads(tmp_path):
    files = map(str, amazon_files(tmp_path, 2018))
    assert cli.main(["source", "amazon", *files, "--out", str(tmp_path / "out")]) == 0
    corpus = Corpus.read(tmp_path / "out/reviews.parquet", tmp_path / "out/plots.parquet")
    assert corpus.reviews["label"].tolist() == ["positive", "negative", "neutral"]
    assert corpus.plots["item_id"].tolist() == ["7", "007"]


def test_reviews_that_are_not_kept_are_not_held_in_memory(tmp_path):
    files = amazon_files(tmp_path, 2018, n_other=8000)
    sources.amazon(*files)  # loads what pandas imports on first use
    tracemalloc.start()
    sources.amazon(*files)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < files[0].stat().st_size / 5


def test_wrong_files_are_explained(tmp_path, monkeypatch):
    reviews, products = amazon_files(tmp_path, 2018)
    code = write(tmp_path / "code.json", [f"open({str(tmp_path / 'ran')!r}, 'w')"], str)
    cut = tmp_path / "cut.json.gz"
    cut.write_bytes(products.read_bytes()[:-20])
    for call, message in [
        (lambda: sources.amazon(products, reviews), "is not Amazon reviews"),
        (lambda: sources.amazon(reviews, reviews), "None of the 6 reviews"),
        (lambda: sources.amazon(reviews, code), "code.json, line 1"),
        (lambda: sources.amazon(reviews, cut), "and whole"),
        (lambda: sources.goodreads(reviews, products), "is not GoodReads reviews"),
        (lambda: sources.imdb(reviews, products), "cannot be read"),
        (lambda: sources.imdb(tmp_path, products), "Give aclImdb"),
    ]:
        with pytest.raises(DiatomError, match=message):
            call()
    assert not (tmp_path / "ran").exists()
    monkeypatch.setattr(streams, "LONGEST_TEXT", 100)
    with pytest.raises(DiatomError, match="line of over 100"):
        sources.amazon(reviews, products)


def test_a_book_s_plot_in_amazon_2023_is_its_blurb(tmp_path):
    about = ["About the Author", "She lives by the sea."]
    products = [
        {"main_category": "Books", "features": ["A whale.", "A hunt."], "description": about},
        {"categories": ["Books"], "features": [], "description": ["A queen.", *about]},
        {"main_category": "Buy a Kindle", "features": [], "description": about},
        {"main_category": "Movies & TV", "features": ["2 discs"], "description": ["A spy."]},
    ]
    products = [product | {"parent_asin": str(at)} for at, product in enumerate(products)]
    reviews = [{"user_id": "u", "parent_asin": str(at), "text": "Fine."} for at in range(4)]
    _, plots = sources.amazon(write(tmp_path / "r", reviews), write(tmp_path / "m", products))
    assert plots["plot"].tolist() == ["A whale.\nA hunt.", "A queen.", "A spy."]


@pytest.mark.parametrize(
    ("language", "kept"),
    [("de", ["ger", "deu"]), ("es", ["spa", "es-MX"]), ("ger", ["ger", "deu"]), ("en", ["eng"])],
)
def test_goodreads_language_codes_and_spoiler_marks(tmp_path, language, kept):
    codes = ["ger", "deu", "spa", "es-MX", "est", "eng", "enm"]
    books = [{"book_id": c, "work_id": c, "description": "A.", "language_code": c} for c in codes]
    text = "** spoiler alert ** Sad: (view spoiler)[he dies [twice](hide spoiler)]."
    reviews = [{"book_id": code, "review_text": text} for code in codes]
    files = write(tmp_path / "r", reviews), write(tmp_path / "b", books)
    found, _ = sources.goodreads(*files, language=language)
    assert found["item_id"].tolist() == kept
    assert set(found["text"]) == {"Sad: he dies [twice]."}


@pytest.mark.parametrize("packings", [[], ["tar"], ["gztar"], ["tar", "zip"], ["gztar", "zip"]])
def test_yelp_is_read_from_its_download(tmp_path, packings):
    download = tmp_path / "yelp"
    download.mkdir()
    review = {"review_id": "r", "business_id": "b", "stars": 5, "text": "Café"}
    business = {"business_id": "b", "name": "Luigi's", "categories": "Restaurants, Pizza"}
    write(download / "yelp_academic_dataset_review.json", [review])
    write(download / "yelp_academic_dataset_business.json", [business])
    for packing in packings:
        download = Path(shutil.make_archive(tmp_path / packing, packing, tmp_path, download.name))
    table = sources_aspects.yelp(download, download, top_items=1)
    assert table[["text", "name", "genre"]].to_numpy().tolist() == [["Café", "Luigi's", "Pizza"]]


def test_beer_advocate_s_tabs_are_line_breaks(tmp_path):
    record = {"beer/beerId": "1", "review/text": "Dark head\t\tSweet taste \tThin body\t"}
    table = sources_aspects.beer_advocate(write(tmp_path / "beer", [record], repr))
    assert table["text"].tolist() == ["Dark head\nSweet taste\nThin body"]
