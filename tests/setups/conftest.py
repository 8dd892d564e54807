"""Set-ups that `psql`, `curl` or `sqlite3` can use, tried against real servers."""

import os

import pytest

from certificates import make_all


@pytest.fixture(autouse=True)
def _own_folder_and_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        is_proxy = name.lower().endswith("_proxy")
        if is_proxy or name.startswith(("PG", "OTEL_", "SSL_CERT_", "CURL_")):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def workshop(tmp_path_factory):
    return make_all(tmp_path_factory.mktemp("certificates"))
