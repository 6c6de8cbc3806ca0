"""Rounds on servers as people have them: shared, edited, forwarded, behind TLS, and newer."""

import json
import shutil
import ssl
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

import planted
from diatom import Corpus, DiatomError
from diatom.annotation import Round
from diatom.annotation.doccano import Doccano
from diatom.annotation.environments import SERVER_ENVIRONMENT
from diatom.annotation.workflow import Rounds
from relay import relay
from test_doccano import Annotator, admin, open_ids, server  # noqa: F401

# ruff: noqa: F811  (the fixture `server` is imported)
PAIR = ["ana", "bo"]


def name_server(monkeypatch, url, username, password):
    for name, value in {"URL": url, "USERNAME": username, "PASSWORD": password}.items():
        monkeypatch.setenv(f"DOCCANO_{name}", value)


def labels(held, name):
    return [vote.label for vote in held.votes_of(name)]


def test_a_second_superuser_pulls_from_an_edited_project(server, corpus, tmp_path, monkeypatch):
    rounds = Rounds(tmp_path)
    held = rounds.start(corpus, PAIR, size=2)
    ana, api = Annotator("ana", held), admin(server)
    ana.label(dict.fromkeys(open_ids(held, "ana"), "Plot"))
    edit = {"description": "Ours", "resourcetype": "TextClassificationProject"}
    api.call("patch", ana.path, json=edit)
    renamed = f"{ana.path}/category-types/{ana.labels['Plot']['id']}"
    api.call("patch", renamed, json={"text": "Story", "suffix_key": "s"})
    account = {"username": "second", "password1": "an0ther-one", "password2": "an0ther-one"}
    api.call("post", "users/create", json=account)
    promote = "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.execute(sys.argv[2]); "
    update = "UPDATE auth_user SET is_superuser = 1, is_staff = 1 WHERE username = 'second'"
    python = SERVER_ENVIRONMENT.install()
    database = server.home / "db.sqlite3"
    subprocess.run([python, "-c", promote + "db.commit()", database, update], check=True)
    name_server(monkeypatch, server.url, "second", "an0ther-one")
    assert labels(rounds.pull(), "ana") == ["Plot", "Plot"]
    rounds.start(corpus, PAIR, size=2)
    assert "uploaded: 0." in rounds.notes[0]
    assert not list((server.home / "media").glob("*.zip"))

    api.call("delete", renamed)  # which empties the answers, and is nobody's withdrawal
    assert labels(rounds.pull(), "ana") == ["Plot", "Plot"]


def test_a_version_1_round_withdrawals_gaps_and_older_rounds(server, corpus, tmp_path):
    rounds = Rounds(tmp_path)
    held = rounds.start(corpus, PAIR, size=3)
    manifest = held.folder / "round.json"
    body = json.loads(manifest.read_text("utf-8")) | {"format_version": 1}
    new = ("projects", "unlocated", "decisions")
    manifest.write_text(json.dumps({key: body[key] for key in body if key not in new}))
    ana, keys = Annotator("ana", held), open_ids(held, "ana")
    ana.label(dict.fromkeys(keys, "None"))
    later = rounds.start(corpus, PAIR, size=3, name="round-2")
    assert not {s["review_id"] for s in held.sentences} & {s["review_id"] for s in later.sentences}
    rounds.pull()
    assert labels(Round.load(held.folder), "ana") == ["None"] * 3
    assert Round.load(held.folder).projects == held.projects

    key, example = next(iter(ana.examples().items()))
    ana.api.call("delete", f"{ana.path}/examples/{example['id']}/categories")
    assert rounds.status("round-1")["note"].tolist() == ["skipped number 1", ""]
    held = rounds.adjudicate("round-1", ["idle"])
    (vote,) = (vote for vote in held.votes_of("ana") if vote.sentence_id == key)
    assert (vote.labels, vote.withdrawn) == ([], ["None"])
    assert Round.load(held.folder).annotators == PAIR
    rounds.replace("bo", "cy", "round-1")
    assert "Sentences of bo handed over: 3 to cy." in rounds.notes


def test_a_newer_server_behind_tls(server, corpus, tmp_path, monkeypatch):
    certificate, key, assigned = tmp_path / "ca.pem", tmp_path / "key.pem", []
    words = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *words.split(), "-out", certificate, "-keyout", key], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with relay(server.url, tls, assigned) as url:
        name_server(monkeypatch, url, *server.admin())
        with pytest.raises(DiatomError, match="Set REQUESTS_CA_BUNDLE"):
            Doccano.connect()
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
        held = Rounds(tmp_path / "rounds").start(corpus, PAIR, size=2)
        connection = Doccano.connect()
        for name, (project, body) in zip(PAIR, assigned, strict=True):
            assert project == held.projects[name]["id"]
            workloads = [{"member_id": connection.members(project)[name], "weight": 100}]
            assert body == {"strategy_name": "weighted_sequential", "workloads": workloads}


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_link_opens_the_first_sentence_through_a_forwarded_port(server, tmp_path):
    reviews, plots = planted.tables(40)
    plots["plot"] = "A *ferryman* finds <b>a child</b>. " * 200 + "The end."
    rounds = Rounds(tmp_path / "rounds")
    held = rounds.start(Corpus.read(reviews, plots), PAIR, size=2)
    link = next(note for note in rounds.notes if note.startswith("Link for ana")).split()[-1]
    password = json.loads(Doccano.connect().passwords_file.read_text("utf-8"))["passwords"]["ana"]
    first = next(iter(Annotator("ana", held).examples().values()))
    with relay(server.url) as url, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.route(lambda address: not address.startswith(url), lambda route: route.abort())
        page.goto(link.replace(server.url, url))
        page.fill("[name=username]", "ana")
        page.fill("[name=password]", password)
        page.keyboard.press("Enter")
        expect(page.get_by_text(first["text"])).to_be_visible(timeout=30_000)
        assert page.evaluate("document.body.scrollHeight") < 1000
        with page.expect_response(lambda reply: reply.request.method == "POST"):
            page.locator(".v-chip", has_text="Plot").click()
        page.screenshot(path=tmp_path / "sentence.png")
        page.locator(".v-toolbar .v-btn-toggle button:visible").nth(3).click()
        expect(page.get_by_text(plots["plot"][0]).first).to_be_attached()
        page.screenshot(path=tmp_path / "guidelines.png")
    assert "Plot" in labels(rounds.pull(), "ana")
