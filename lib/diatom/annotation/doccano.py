"""The connection to a Doccano server. Every request that the kit makes is here."""

import hashlib
import json
import os
import re
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from diatom import storage
from diatom.annotation.environments import Client, Refusal
from diatom.annotation.server import Server, new_password, write_private
from diatom.annotation.votes import LABELS
from diatom.errors import DiatomError

DEFAULT_PATIENCE = 120
_ALL = {"limit": "1000000"}  # a page holds five otherwise
_KIND = "DocumentClassification"
_COLOURS = ("#00836b", "#c77700", "#2166ac", "#767c85")  # of LABELS, as in the reports


class Doccano:
    """An administrator's session. `connect` finds the server and the credentials.

    patience: the seconds to wait for one request, or for one task of the server's worker.
    """

    def __init__(
        self, url: str, username: str, password: str, patience: float = DEFAULT_PATIENCE
    ) -> None:
        address = urlsplit(url)
        if address.scheme not in ("http", "https") or "@" in url:
            raise DiatomError(
                "DOCCANO_URL must be like https://host:port, with no name or password in it."
            )
        self.url, self.patience, self.own = url.rstrip("/"), patience, Server()
        self.is_own = "web" in self.own.running() and self.url == self.own.url
        self._client = Client(self.url, username, password, patience)
        self._call = self._client.call
        self._me = self._call("get", "me")
        if not self._me["is_superuser"]:
            raise DiatomError(
                f"{username} is no superuser at {self.url}, so cannot make accounts and projects. "
                "Set DOCCANO_USERNAME to one who is."
            )

    @classmethod
    def connect(cls, patience: float = DEFAULT_PATIENCE) -> Self:
        """The server in DOCCANO_URL, DOCCANO_USERNAME and DOCCANO_PASSWORD, or else the kit's."""
        names = ("DOCCANO_URL", "DOCCANO_USERNAME", "DOCCANO_PASSWORD")
        url, username, password = (os.environ.get(name, "") for name in names)
        if url and not (username and password):
            raise DiatomError(
                "DOCCANO_URL is set, so set DOCCANO_USERNAME and DOCCANO_PASSWORD too."
            )
        if url:
            return cls(url, username, password, patience)
        if "web" not in (own := Server()).running():
            raise DiatomError(
                "No Doccano server is running. Start one with `diatom annotate serve`, or name "
                "your own in DOCCANO_URL, DOCCANO_USERNAME and DOCCANO_PASSWORD."
            )
        return cls(own.url, *own.admin(), patience)

    @property
    def passwords_file(self) -> Path:
        """Where the passwords of the accounts that the kit has made on this server are kept."""
        which = "" if self.is_own else "-" + hashlib.sha256(self.url.encode()).hexdigest()[:8]
        return self.own.home / f"annotators{which}.json"

    def check_accounts(self, names: Sequence[str]) -> dict[str, int]:
        """The id of each account of `names` that exists. Refuses those that cannot annotate."""
        users = {user["username"].casefold(): user for user in self._call("get", "users")}
        found = {name: users[name.casefold()] for name in names if name.casefold() in users}
        for name, user in found.items():
            if user["is_superuser"] or user["is_staff"]:
                raise DiatomError(
                    f"{name} is an administrator, who can see everyone's labels. Give each "
                    "annotator a plain account."
                )
            if user["username"] != name:
                raise DiatomError(f"The server spells {name} as {user['username']}. Use that name.")
        return {name: user["id"] for name, user in found.items()}

    def accounts(self, names: Sequence[str]) -> dict[str, int]:
        """The id of each account, made if it is missing. An existing one keeps its password."""
        ids, file = self.check_accounts(names), self.passwords_file
        if missing := [name for name in names if name not in ids]:
            self.own.make_home()
            with storage.lock(file.parent):  # stored first, so every account has a known one
                held = storage.read_json(file, "secrets", 1)["passwords"] if file.exists() else {}
                held = {name: new_password() for name in missing} | held
                write_private(file, {"url": self.url, "passwords": held})
            for name in missing:
                body = {"username": name, "password1": held[name], "password2": held[name]}
                ids[name] = self._call("post", "users/create", json=body)["id"]
        return ids

    def projects(self, key: str) -> dict[str, int]:
        """By annotator, the projects that this superuser is in and made under `key`."""
        found = self._call("get", "projects", params={"q": key} | _ALL)["results"]
        matches = ((re.search(rf"{key} for (\S+)", p["description"]), p["id"]) for p in found)
        return {match[1]: project for match, project in matches if match}

    def created(self, project: int) -> str:
        """When a project was made, which tells it from another server's. Empty if it is gone."""
        try:
            return self._call("get", f"projects/{project}")["created_at"]
        except Refusal as refusal:
            if refusal.status != HTTPStatus.NOT_FOUND:
                raise
            return ""

    def enter(self, project: int) -> None:
        """Check a project's mode, and join it: Doccano lists examples to members only."""
        held = self._call("get", f"projects/{project}")
        if held["collaborative_annotation"]:
            raise DiatomError(
                f"The project “{held['name']}” now shares annotations across users, which "
                "hides who labelled what. Turn that off in its settings."
            )
        self._admit(project, self._me["id"], "project_admin")

    def create_project(self, key: str, annotator: str, name: str, guidelines: str) -> int:
        # Every member sees every example, so each annotator has a project of their own.
        body = {
            "name": name,
            "description": f"{key} for {annotator}",
            "guideline": guidelines,
            "project_type": _KIND,
            "resourcetype": "TextClassificationProject",
            "collaborative_annotation": False,
            "single_class_classification": True,
        }
        return self._call("post", "projects", json=body)["id"]

    def furnish(self, project: int, user: int) -> None:
        """Give a project those of the labels that it lacks, and its annotator."""
        held = self.label_types(project).values()
        for key, (label, colour) in enumerate(zip(LABELS, _COLOURS, strict=True), 1):
            if label not in held:
                body = {"text": label, "suffix_key": str(key), "background_color": colour}
                self._call("post", f"projects/{project}/category-types", json=body)
        self._admit(project, user, "annotator")

    def label_types(self, project: int) -> dict[str, str]:
        """By id, which of `LABELS` each label is: by its name, or if renamed, by its key."""
        keys = {str(key): label for key, label in enumerate(LABELS, 1)}
        return {
            str(kind["id"]): label
            for kind in self._call("get", f"projects/{project}/category-types")
            if (label := kind["text"] if kind["text"] in LABELS else keys.get(kind["suffix_key"]))
        }

    def label_names(self, project: int) -> dict[str, str]:
        """The id of each label, by the name that it has now."""
        kinds = self._call("get", f"projects/{project}/category-types")
        return {kind["text"]: str(kind["id"]) for kind in kinds}

    def extend_guidelines(self, project: int, sections: Sequence[str]) -> None:
        """Append those of `sections` that the project's guidelines lack."""
        held = self._call("get", f"projects/{project}")
        if new := [section for section in sections if section not in held["guideline"]]:
            text = "\n\n".join([held["guideline"], *new])
            body = {"guideline": text, "resourcetype": held["resourcetype"]}
            self._call("patch", f"projects/{project}", json=body)

    def assign(self, project: int, member: int) -> None:
        """From Doccano 1.8.5, a member sees only the examples that are assigned to them."""
        workloads = [{"member_id": member, "weight": 100}]
        body = {"strategy_name": "weighted_sequential", "workloads": workloads}
        try:
            self._call("post", f"projects/{project}/assignments/bulk_assign", json=body)
        except Refusal as refusal:
            if refusal.status != HTTPStatus.METHOD_NOT_ALLOWED:  # 1.8.4's answer
                raise

    def link(self, project: int) -> str:
        """Asks for the password, then opens the project's first sentence."""
        return f"{self.url}/api-auth/login/?next=/projects/{project}/text-classification%3Fpage=1"

    def skipped(self, project: int) -> list[int]:
        """The places, from 1, of the examples with no label that come before one with a label."""

        def listed(**params: str) -> list[int]:
            found = self._call("get", f"projects/{project}/examples", params=params | _ALL)
            return [example["id"] for example in found["results"]]

        done = {at for label in self.label_names(project) for at in listed(label=label)}
        has_label = [at in done for at in listed()]
        last = max((place for place, has in enumerate(has_label) if has), default=0)
        return [place for place, has in enumerate(has_label[:last], 1) if not has]

    def members(self, project: int) -> dict[str, int]:
        return {m["username"]: m["id"] for m in self._call("get", f"projects/{project}/members")}

    def remove(self, project: int, kind: str, ids: Sequence[int]) -> None:
        """Delete some of a project's "members" or "examples"."""
        if ids:  # to Doccano, an empty list means every example
            self._call("delete", f"projects/{project}/{kind}", json={"ids": list(ids)})

    def size(self, project: int) -> int:
        return self._call("get", f"projects/{project}/metrics/progress")["total"]

    def progress(self, project: int, annotator: str) -> tuple[int, int]:
        """How many sentences the annotator has labelled, and has confirmed. It needs no worker."""
        labels = self._call("get", f"projects/{project}/metrics/category-distribution")
        done = self._call("get", f"projects/{project}/metrics/member-progress")["progress"]
        confirmed = sum(member["done"] for member in done if member["user"] == annotator)
        return sum(labels.get(annotator, {}).values()), confirmed

    def upload(self, project: int, rows: Sequence[Mapping[str, str]]) -> None:
        """Add examples. Every row must have the same keys, none of them id or data."""
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, "sentences.jsonl")
            # JSON's ASCII escapes survive Doccano's guess at the encoding; raw UTF-8 may not.
            file.write_text("".join(json.dumps({**row, "label": []}) + "\n" for row in rows))
            body = {
                "uploadIds": [self._call("upload", str(file))],
                "task": _KIND,
                "format": "JSONL",
            }
        body |= {"column_data": "text", "column_label": "label", "encoding": "utf_8"}
        task = self._call("post", f"projects/{project}/upload", json=body)["task_id"]
        if errors := self._result(task)["error"]:
            raise DiatomError(
                f"Doccano did not import every sentence ({errors[0]['message']}). Repeat the "
                "command to send those that are missing."
            )

    @contextmanager
    def exports(self, projects: Mapping[str, int]) -> Iterator[Iterator[tuple[str, Path]]]:
        """Each project's zip in turn, with unconfirmed labels too. All are queued at the start."""
        if projects and self.is_own and "worker" not in self.own.running():
            raise DiatomError(
                "Doccano's worker is down. Run `diatom annotate serve` to start it, then repeat "
                "this command."
            )
        body = {"format": "JSONL", "exportApproved": False}
        tasks = {
            name: self._call("post", f"projects/{project}/download", json=body)["task_id"]
            for name, project in projects.items()
        }

        def fetch(name: str) -> tuple[str, Path]:
            kept = Path(self._result(tasks[name])).name
            file, resource = Path(scratch, "export.zip"), f"projects/{projects[name]}/download"
            file.write_bytes(self._client.content("get", resource, params={"taskId": tasks[name]}))
            # Doccano keeps every export, and has no request that deletes one.
            (self.own.home / "media" / kept).unlink(missing_ok=True)
            return name, file

        with tempfile.TemporaryDirectory() as scratch:
            yield map(fetch, tasks)

    def _result(self, task: str) -> Any:
        deadline = time.monotonic() + self.patience
        while not (status := self._call("get", f"tasks/status/{task}"))["ready"]:
            if time.monotonic() > deadline:
                raise DiatomError(
                    f"Doccano's worker did not answer in {self.patience:g} s. Check that it runs "
                    "(`doccano task`) or wait longer, then repeat this command."
                )
            time.sleep(0.2)
        if status["error"]:
            cause = " ".join(status["error"]["text"].split())[:200]
            raise DiatomError(f"Doccano's worker failed ({cause}). See its log, then try again.")
        return status["result"]

    def _admit(self, project: int, user: int, role: str) -> None:
        if not self._call("get", f"projects/{project}/members", params={"user": user}):
            found = next(r["id"] for r in self._call("get", "roles") if r["name"] == role)
            self._call("post", f"projects/{project}/members", json={"user": user, "role": found})
