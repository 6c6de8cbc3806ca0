"""Runs doccano-client in its own environment: `client.py URL TIMEOUT_SECONDS`.

Each line of input is a request in JSON, and is answered by one line of output.
"""

import base64
import json
import os
import sys
from typing import Any
from urllib.parse import urlsplit

from doccano_client.exceptions import DoccanoAPIError
from doccano_client.repositories.base import BaseRepository, verbose_raise_for_status
from doccano_client.repositories.data_upload import DataUploadRepository
from requests.adapters import HTTPAdapter

url, timeout_seconds = sys.argv[1], float(sys.argv[2])


class TimeoutAdapter(HTTPAdapter):
    """The client's own session has no timeout."""

    def send(self, request: Any, **options: Any) -> Any:
        return super().send(request, **options | {"timeout": timeout_seconds})


api = BaseRepository(url, os.environ.get("REQUESTS_CA_BUNDLE") or None)
api._session.mount(url, TimeoutAdapter())
# A proxy could not reach this machine's loopback.
api._session.trust_env = urlsplit(url).hostname not in ("127.0.0.1", "localhost", "::1")

for line in sys.stdin:
    method, resource, options = json.loads(line)
    try:
        if method == "login":
            content = api.login(**options) or b""
        elif method == "upload":
            content = json.dumps(DataUploadRepository(api).upload(resource)).encode()
        elif method == "patch":  # which the client lacks
            response = api._session.patch(f"{api.api_url}/{resource}", **options)
            content = verbose_raise_for_status(response).content
        else:
            content = getattr(api, method)(resource, **options).content
        answer = {"content": base64.b64encode(content).decode()}
    except DoccanoAPIError as error:
        is_json = "json" in error.response.headers.get("content-type", "")
        answer = {"status": error.response.status_code, "said": error.response.text * is_json}
    except OSError as error:
        answer = {"failure": type(error).__name__}
    print(json.dumps(answer), flush=True)
