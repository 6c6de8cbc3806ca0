"""Doccano and its client, each in an environment of its own, so that their pins bind nobody."""

import base64
import json
import subprocess
import sys
import weakref
from typing import Any

from diatom import storage
from diatom.errors import DiatomError
from diatom.isolation.environment import IsolatedEnvironment

_PINS_DIRECTORY = storage.shipped("annotation/doccano")
CLIENT_ENVIRONMENT = IsolatedEnvironment(
    "Doccano's client", _PINS_DIRECTORY / "client.txt", sys.executable
)
# Python 3.11 is the last for which Doccano's pandas 1 is built.
SERVER_ENVIRONMENT = IsolatedEnvironment(
    "Doccano 1.8.4", _PINS_DIRECTORY / "requirements.txt", "3.11"
)


class Refusal(DiatomError):
    """The server answered with the HTTP error `status`."""

    status = 0


class Client:
    """A session of doccano-client, which runs as a child process for as long as this lives."""

    def __init__(self, url: str, username: str, password: str, timeout_seconds: float) -> None:
        self.url = url
        self._process: Any = CLIENT_ENVIRONMENT.start_script(
            _PINS_DIRECTORY / "client.py",
            url,
            str(timeout_seconds),
            start_new_session=True,  # so that only the kit receives Ctrl-C
        )
        weakref.finalize(self, _kill_process, self._process)
        self.content("login", f"as {username}", username=username, password=password)

    def call(self, method: str, resource: str, **options: Any) -> Any:
        """The server's answer in JSON. method: one of HTTP's, or "upload" for a file's path."""
        try:
            return json.loads(self.content(method, resource, **options) or "null")
        except json.JSONDecodeError:
            raise self._no_doccano("no JSON") from None

    def content(self, method: str, resource: str, **options: Any) -> bytes:
        self._process.stdin.write(json.dumps([method, resource, options]).encode() + b"\n")
        self._process.stdin.flush()
        answer = json.loads(self._process.stdout.readline() or '{"failure": "the client ended"}')
        if "failure" in answer:
            raise self._no_doccano(answer["failure"])
        if "status" in answer:
            is_login = method == "login"
            action = f"let {options['username']} log in" if is_login else f"{method} {resource}"
            refusal = Refusal(
                f"{self.url} refused to {action} (HTTP {answer['status']} {answer['said'][:200]}). "
                "Check the address, the credentials and the server's log."
            )
            refusal.status = answer["status"]
            raise refusal
        return base64.b64decode(answer["content"])

    def _no_doccano(self, cause: str) -> DiatomError:
        remedy = "Check that it runs at that address"
        if cause == "SSLError":
            remedy = "Set REQUESTS_CA_BUNDLE to the certificate of the authority that signed for it"
        return DiatomError(
            f"{self.url} did not answer as Doccano does ({cause}). {remedy}, then repeat this "
            "command."
        )


def _kill_process(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.communicate()
