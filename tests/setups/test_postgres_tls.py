"""A lookup and the store accept a PostgreSQL server just when `psql` does."""

import subprocess

import pytest

from certificates import ACCEPTED, ONLY_CURL_ACCEPTS, ONLY_PSQL_ACCEPTS, RECIPES, REFUSED
from postgres_server import Postgres
from probe import look_up, sql
from psql import ENCRYPTION, psql, url_of

MODES = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"]
TLS, PLAIN = "TLSv1.3", "plain"


@pytest.fixture(scope="module")
def server():
    with Postgres() as server:
        yield server


@pytest.fixture
def serve(server, workshop):
    """Restarts the server with a chain, and gives the URL option that trusts `trusted`."""

    def serve(chain, trusted, admits="host"):
        identity = workshop.identity(chain, trusted)
        data = server.folder / "data"
        with server.crashed():
            (data / "server.crt").write_text(identity.chain.read_text())
            (data / "server.key").write_text(identity.key.read_text())
            (data / "pg_hba.conf").write_text(f"{admits} all all 127.0.0.1/32 trust\n")
        return f"sslrootcert={identity.trusted}"

    return serve


@pytest.fixture
def outcomes(binary, server):
    """How each set of options is encrypted, or `None` if it is refused. All clients must agree."""

    def outcomes(host, *options):
        # `hostaddr` spares us the name's resolution.
        urls = [url_of(server, f"hostaddr=127.0.0.1&{it}", host) for it in options]
        theirs = [psql(url, ENCRYPTION) for url in urls]
        ours = look_up(binary, *[sql(url, ENCRYPTION) for url in urls])
        assert [found.fact for found in ours] == theirs, ours
        for url, outcome in zip(urls, theirs, strict=True):
            log = subprocess.run([binary, "log", "--store", url], capture_output=True, text=True)
            assert (log.returncode == 0) == (outcome is not None), log.stderr
        return theirs

    return outcomes


def every_mode(roots, but=None):
    return [f"sslmode={mode}&{roots}" for mode in MODES if mode != but]


def test_unlike_psql_a_failed_check_never_falls_back_to_plain_text(binary, server, serve):
    url = url_of(server, f"sslmode=prefer&{serve('expired', 'root')}", "localhost")
    [found] = look_up(binary, sql(url, ENCRYPTION))
    assert "expired" in found.error


@pytest.mark.parametrize(("chain", "trusted", "host"), RECIPES)
def test_the_manuals_recipes_in_every_mode(serve, outcomes, workshop, chain, trusted, host):
    roots = serve(chain, trusted)
    unrelated = f"sslrootcert={workshop.identity(chain, 'unrelated').trusted}"
    assert outcomes(host, *every_mode(roots)) == [PLAIN, PLAIN, TLS, TLS, TLS, TLS]
    assert outcomes(host, *every_mode("")) == [PLAIN, PLAIN, TLS, TLS, None, None]
    assert outcomes(host, *every_mode(unrelated, but="prefer")) == [PLAIN, PLAIN, None, None, None]
    assert outcomes("db.shop.test", *every_mode(roots)[-2:]) == [TLS, None]
    older = f"sslmode=verify-full&{roots}&ssl_max_protocol_version=TLSv1.2"
    assert outcomes(host, older) == ["TLSv1.2"]


def test_an_expired_certificate_in_every_mode(serve, outcomes):
    roots = serve("expired", "root")
    assert outcomes("localhost", *every_mode(roots, but="prefer")) == [PLAIN, PLAIN, *[None] * 3]
    assert outcomes("localhost", "sslmode=require") == [TLS]


@pytest.mark.parametrize(
    ("admits", "expected"),
    [("hostssl", [None, TLS, TLS, TLS]), ("hostnossl", [PLAIN, PLAIN, PLAIN, None])],
)
def test_allow_and_prefer_try_the_other_way_when_turned_away(serve, outcomes, admits, expected):
    roots = serve("by-root", "root", admits)
    assert outcomes("localhost", *every_mode(roots)[:4]) == expected


@pytest.mark.parametrize(
    ("chain", "trusted", "host", "expected"),
    [
        *[(*case, TLS) for case in ACCEPTED + ONLY_PSQL_ACCEPTS if case not in RECIPES],
        *[(*case, None) for case in REFUSED + ONLY_CURL_ACCEPTS],
        ("wildcard", "root", "db.shop.test", TLS),
        ("wildcard", "root", "a.db.shop.test", None),
        ("outside-constraint constrained", "root", "db.shop.test", None),
    ],
)
def test_other_certificates(serve, outcomes, chain, trusted, host, expected):
    assert outcomes(host, f"sslmode=verify-full&{serve(chain, trusted)}") == [expected]


def test_verify_full_trusts_the_systems_authorities(binary, server, serve, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", serve("by-root", "root").removeprefix("sslrootcert="))
    for options in ("sslmode=verify-full", "sslrootcert=system"):
        urls = [url_of(server, options, host) for host in ("localhost", "127.0.0.1")]
        named, unnamed = look_up(binary, *[sql(url, ENCRYPTION) for url in urls])
        assert named.fact == TLS
        assert "not valid for name" in unnamed.error
