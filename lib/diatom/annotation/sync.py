"""A round and its projects on a server: finding them, pulling labels and sending sentences."""

import json
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from diatom.annotation.doccano import Doccano
from diatom.annotation.rounds import Round
from diatom.annotation.votes import Source, Vote
from diatom.errors import DiatomError

NOTE = (
    "Open your link and log in. Label each sentence with the keys 1 to 4, and go on with the right "
    "arrow. The guidelines and the plots are behind the open book above the sentence. If a reload "
    "leaves the page blank, open your link again. A label clicked while the server is out of reach "
    "gets a tick and is not saved: after a break in the connection, go back and check."
)


class Sync:
    """projects: the id of each annotator's project. notes: gains what the steps have to tell."""

    def __init__(self, server: Doccano, held: Round, notes: list[str]) -> None:
        self.server, self.held, self.notes = server, held, notes
        self.projects = {
            name: record["id"]
            for name, record in held.projects.items()
            if (created := server.created(record["id"]))
            and datetime.fromisoformat(created) == datetime.fromisoformat(record["created"])
        }
        # Format 1 kept no ids, and a command may be interrupted before it saves one.
        for name, project in server.projects(_key(held)).items():
            if name not in self.projects:
                self._record(name, project)
        for project in self.projects.values():
            server.enter(project)

    def _check_located(self) -> None:
        """New projects would hide the labels in those that another superuser made."""
        held = self.held
        if held.unlocated and self.server.check_accounts(held.annotators):
            raise DiatomError(
                f"{held.name} has kept no project ids, and none of your projects is its. Pull it "
                f"once as the superuser who started it, with each project's description reading "
                f"“{_key(held)} for NAME”. If they are deleted, start a new round."
            )

    def _record(self, name: str, project: int) -> None:
        created, labels = self.server.created(project), self.server.label_types(project)
        self.held.projects[name] = {"id": project, "created": created, "labels": labels}
        self.projects[name], self.held.unlocated = project, False

    def _meanings(self, annotator: str) -> dict[str, str]:
        """Which of the kit's labels each label of a project is, whatever its name is now."""
        known = self.held.projects[annotator]["labels"]
        names = self.server.label_names(self.projects[annotator])
        return {name: known[at] for name, at in names.items() if at in known}

    def pull(self, quiet_about: str = "") -> set[str]:
        """Returns the annotators who have been removed from their projects."""
        self._check_located()
        server, held, found = self.server, self.held, self.projects
        removed, changed = set(), 0
        projects = {name: found[name] for name in held.annotators if name in found}
        with server.exports(projects) as exports:
            for annotator, file in tqdm(exports, "Pulling", len(projects), unit="annotator"):
                rows = _rows(file)
                if annotator not in rows and server.size(projects[annotator]):
                    removed.add(annotator)
                own, meanings = rows.get(annotator, []), self._meanings(annotator)
                for label in sorted({x for row in own for x in row["label"]} - meanings.keys()):
                    self.notes.append(
                        f"{annotator} used “{label}”, a label that was added on the server. Those "
                        "answers were left out."
                    )
                answers = _answers(annotator, own, meanings)
                source = Source.from_project(server.url, held.projects[annotator]["created"])
                if new := held.merge(annotator, answers, list(meanings.values()), source):
                    held.save()
                changed += new
        held.save()
        self.notes.append(f"Labels of {held.name} that are new, changed or withdrawn: {changed:,}.")
        elsewhere = Counter(v.server for v in held.votes if v.labels and v.server)
        for url in sorted(elsewhere.keys() - {server.url}):
            self.notes.append(f"Labels that were cast on {url}, and are kept: {elsewhere[url]:,}.")
        for annotator in held.annotators:
            if annotator in removed and annotator != quiet_about:
                self.notes.append(_removed(annotator))
            elif (
                annotator not in projects and annotator != quiet_about and held.votes_of(annotator)
            ):
                self.notes.append(
                    f"{annotator} has no project on {server.url}. Their pulled labels are kept, "
                    "and `start` or `adjudicate` sends the rest of their sentences again."
                )
        return removed

    def send(self) -> None:
        """Make the server hold each annotator's unlabelled sentences, once."""
        self._check_located()
        server, held = self.server, self.held
        busy = [name for name in held.annotators if any(not v.labels for v in held.votes_of(name))]
        accounts, found = server.accounts(busy), self.projects
        projects = {}
        for name in tqdm(busy, "Projects", unit="annotator"):
            project = found.get(name) or server.create_project(
                _key(held), name, f"{held.name}: {name}", held.guidelines
            )
            if not server.size(project):
                server.furnish(project, accounts[name])
                self._record(name, project)
                held.save()
            if name in server.members(project):
                projects[name] = project
                server.extend_guidelines(project, held.plots_for(name))
            elif _removed(name) not in self.notes:
                self.notes.append(_removed(name))
        held.save()
        examples, sent = held.examples(), 0
        # Even an empty project is exported first. That shows that the worker is up, and lets it
        # finish any upload that an interrupted command left in the queue.
        with server.exports(projects) as exports:
            for name, file in tqdm(exports, "Sentences", len(projects), unit="annotator"):
                there = _drop_copies(server, projects[name], file)
                open_ids = (vote.sentence_id for vote in held.votes_of(name) if not vote.labels)
                if missing := [examples[key] for key in open_ids if key not in there]:
                    expected = server.size(projects[name]) + len(missing)
                    server.upload(projects[name], missing)
                    sent += len(missing)
                    if server.size(projects[name]) > expected:  # a worker retried half a job
                        with server.exports({name: projects[name]}) as again:
                            _drop_copies(server, projects[name], next(again)[1])
                server.assign(projects[name], server.members(projects[name])[name])
        self.notes.append(f"Sentences uploaded: {sent:,}. Annotators log in at {server.url}.")
        self.notes += [f"Link for {name}: {server.link(at)}" for name, at in projects.items()]
        if projects:
            self.notes.append(f"Send each their link, their password and this note: {NOTE}")
        if server.passwords_file.exists():
            self.notes.append(f"Their passwords are in {server.passwords_file}.")


def _key(held: Round) -> str:
    return f"diatom-kit round {held.id}"


def _removed(annotator: str) -> str:
    return (
        f"{annotator} has been removed from their project. Their pulled labels are kept. Add them "
        "back in Doccano, or `replace` them."
    )


def _rows(export: Path) -> dict[str, list[dict[str, Any]]]:
    """The rows of a project's export, by member. The name is only in the file's name."""
    with zipfile.ZipFile(export) as archive:
        return {
            name.removesuffix(".jsonl"): [
                json.loads(line) for line in archive.read(name).splitlines() if line.strip()
            ]
            for name in archive.namelist()
            if name.endswith(".jsonl")
        }


def _answers(
    annotator: str, rows: list[dict[str, Any]], meanings: Mapping[str, str]
) -> Iterator[Vote]:
    """One answer a sentence. Of two labelled copies, the one that was uploaded later counts."""
    latest: dict[str, Vote] = {}
    for row in sorted(rows, key=lambda row: row["id"]):
        vote = latest.setdefault(key := row.get("sentence_id", ""), Vote(key, annotator))
        vote.labels = sorted({meanings[x] for x in row["label"] if x in meanings}) or vote.labels
        vote.comments += row.get("Comments") or []
    return iter(latest.values())


def _drop_copies(server: Doccano, project: int, export: Path) -> set[str]:
    """Delete any further copy of a sentence that nobody has touched. Returns the sentence ids."""
    copies: dict[str, set[int]] = defaultdict(set)
    touched = set()
    for row in (row for rows in _rows(export).values() for row in rows if row.get("sentence_id")):
        copies[row["sentence_id"]].add(row["id"])
        if row["label"] or row.get("Comments"):
            touched.add(row["id"])
    spare = [at for ids in copies.values() for at in ids - (ids & touched or {min(ids)})]
    server.remove(project, "examples", spare)
    return set(copies)
