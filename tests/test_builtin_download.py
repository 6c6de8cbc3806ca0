"""The built-in corpus's wheels, from a package index that the test makes."""

import hashlib

import pytest

from diatom import DiatomError
from diatom.corpus import builtin


def test_a_wheel_comes_from_the_user_s_index_and_its_hash_is_checked(tmp_path, monkeypatch):
    page = tmp_path / "simple" / "reviews"
    page.mkdir(parents=True)
    wheel = page / "reviews-1.0-py3-none-any.whl"
    (page / "index.html").write_text(f'<a href="{wheel.name}">{wheel.name}</a>')
    for name in ("UV_DEFAULT_INDEX", "UV_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PIP_INDEX_URL", page.parent.as_uri())
    monkeypatch.setenv("DIATOM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setitem(builtin._WHEELS, "reviews==1.0", hashlib.sha256(b"right").hexdigest())
    wheel.write_bytes(b"wrong")
    with pytest.raises(DiatomError, match="HashMismatch"):
        builtin._wheel("reviews==1.0")
    wheel.write_bytes(b"right")
    assert builtin._wheel("reviews==1.0").read_bytes() == b"right"
    assert wheel.exists()
