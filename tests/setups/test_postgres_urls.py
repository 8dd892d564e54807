"""Each of libpq's options in a URL works as in `psql`, or is refused by name."""

import socket
import subprocess
from urllib.parse import quote

import pytest

from postgres_server import Postgres
from probe import Found, look_up, sql
from psql import ENCRYPTION, psql, url_of

PORT = "select current_setting('port') as it"


@pytest.fixture(scope="module")
def primary():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="module")
def standby():
    with Postgres() as server:
        with server.crashed():
            (server.folder / "data" / "standby.signal").touch()
        yield server


@pytest.fixture
def agreed(binary):
    """The answer from each URL, which must be the one that `psql` gets."""

    def agreed(query, *urls):
        ours = look_up(binary, *[sql(url, query) for url in urls])
        theirs = [psql(url.rstrip("?"), query) for url in urls]
        assert [found.fact for found in ours] == theirs, ours
        return theirs

    return agreed


def listing(*ports, options):
    hosts = ",".join(f"127.0.0.1:{port}" for port in ports)
    return f"postgres://tester:hunter2@{hosts}/postgres?{options}"


def test_options_that_leave_the_connection_encrypted(primary, agreed):
    options = [
        "gssencmode=disable",
        "gssencmode=prefer&krbsrvname=postgres&gsslib=gssapi",
        "client_encoding=UTF8",
        "sslmode=disable&ssl=true",
        "sslmode=disable&requiressl=1",
        "sslcompression=0&sslsni=0&ssl_min_protocol_version=TLSv1.3&channel_binding=prefer",
        "keepalives=1&keepalives_idle=30&keepalives_interval=5&keepalives_count=3",
        "connect_timeout=20&tcp_user_timeout=20000&replication=false",
        "sslcert=&sslkey=&sslrootcert=",
    ]
    answers = agreed(ENCRYPTION, *[url_of(primary, it) for it in options])
    assert answers == ["TLSv1.3"] * len(options)


def test_options_of_a_later_libpq(binary, primary):
    options = "sslcertmode=disable&gssdelegation=0&sslnegotiation=postgres"
    options += "&min_protocol_version=3.0&max_protocol_version=latest"
    assert look_up(binary, sql(url_of(primary, options), ENCRYPTION)) == [Found("TLSv1.3")]


def test_text_is_intact_whatever_the_client_encoding(binary, primary):
    urls = [url_of(primary, f"client_encoding={name}") for name in ("LATIN1", "auto", "SJIS")]
    lookups = [sql(url, "select :x || chr(8364) as it") for url in urls]
    assert look_up(binary, *lookups, x="é") == [Found("é€")] * 3


def test_settings_reach_the_server(binary, primary):
    query = "select current_setting('application_name') || current_setting('work_mem') as it"
    expected = {
        "": "forestall4MB",
        "fallback_application_name=spare": "spare4MB",
        "application_name=ada's%20\\@desk&fallback_application_name=spare": "ada's \\@desk4MB",
        "options=-c%20work_mem%3D7MB": "forestall7MB",
    }
    found = look_up(binary, *[sql(url_of(primary, options), query) for options in expected])
    assert found == [Found(fact) for fact in expected.values()]


def test_the_ways_to_name_a_server(primary, agreed):
    port, folder = primary.port, quote(str(primary.folder), safe="")
    expected = {
        f"postgresql:///postgres?host=127.0.0.1&port={port}&user=tester": "TLSv1.3",
        f"postgres://tester@127.0.0.1/postgres?port={port}": "TLSv1.3",
        f"postgres://tester@:{port}/postgres?hostaddr=127.0.0.1": "TLSv1.3",
        f"postgres://tester@[::1]:{port}/other?host=127.0.0.1&dbname=postgres": "TLSv1.3",
        f"postgres://tester:a?b@127.0.0.1:{port}/postgres": "TLSv1.3",
        f"postgres://127.0.0.1:{port}/postgres?user=tester&password=a@b": "TLSv1.3",
        f"postgres://tester@{folder}:{port}/postgres?sslmode=require": "plain",
        f"postgres://tester@:{port}/postgres?host={primary.folder}": "plain",
    }
    assert agreed(ENCRYPTION, *expected) == list(expected.values())


@pytest.mark.parametrize(
    ("target", "of_both", "lone_primary", "lone_standby"),
    [
        ("any", "first", True, True),
        ("read-write", "primary", True, False),
        ("primary", "primary", True, False),
        ("read-only", "standby", False, True),
        ("standby", "standby", False, True),
        ("prefer-standby", "standby", True, True),
    ],
)
def test_target_session_attrs(
    primary, standby, agreed, target, of_both, lone_primary, lone_standby
):
    ports = {"primary": str(primary.port), "standby": str(standby.port)}
    orders = [["primary", "standby"], ["standby", "primary"], ["primary"], ["standby"]]
    options = f"target_session_attrs={target}"
    urls = [listing(*map(ports.get, order), options=options) for order in orders]
    assert agreed(PORT, *urls) == [
        ports.get(of_both, ports["primary"]),
        ports.get(of_both, ports["standby"]),
        ports["primary"] if lone_primary else None,
        ports["standby"] if lone_standby else None,
    ]


def test_a_read_only_primary_is_no_standby(primary, agreed):
    read_only = "options=-c%20default_transaction_read_only%3Don&target_session_attrs="
    targets = ["primary", "read-only", "standby", "read-write"]
    answers = agreed(PORT, *[url_of(primary, read_only + target) for target in targets])
    assert answers == [str(primary.port), str(primary.port), None, None]


def test_a_server_that_is_silent_is_passed_over(binary, primary):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = listing(silent.getsockname()[1], primary.port, options="connect_timeout=2")
        assert look_up(binary, sql(url, PORT)) == [Found(str(primary.port))]


def test_load_balance_hosts(binary, primary, standby):
    options = "load_balance_hosts=random&sslmode=disable&application_name="
    urls = [listing(primary.port, standby.port, options=f"{options}{at}") for at in range(40)]
    found = look_up(binary, *[sql(url, PORT) for url in urls])
    assert set(found) == {Found(str(primary.port)), Found(str(standby.port))}


def test_a_password_works_with_channel_binding(agreed):
    with Postgres() as server:
        server.execute(
            "set password_encryption = 'scram-sha-256'; alter role tester password 'a/@'"
        )
        with server.crashed():
            rule = "host all all 127.0.0.1/32 scram-sha-256\n"
            (server.folder / "data" / "pg_hba.conf").write_text(rule)
        wrong = url_of(server, "channel_binding=require")
        right = wrong.replace("hunter2", "a%2F%40")
        answers = agreed(ENCRYPTION, right, wrong, f"{right}&sslmode=disable")
        assert answers == ["TLSv1.3", None, None]


def test_a_refused_option_is_named_and_its_value_is_not(binary, primary):
    unsupported = """passfile service sslcert sslkey sslpassword sslcrl sslcrldir sslkeylogfile
        requirepeer require_auth scram_client_key scram_server_key oauth_issuer oauth_client_id
        oauth_client_secret oauth_scope ssl sslmdoe"""
    invalid = """sslmode sslsni sslnegotiation sslcertmode sslrootcert ssl_min_protocol_version
        ssl_max_protocol_version min_protocol_version gssencmode replication target_session_attrs
        load_balance_hosts channel_binding connect_timeout keepalives keepalives_count hostaddr
        port"""
    options = [f"{name}=hunter2" for name in f"{unsupported} {invalid}".split()]
    options += ["gssencmode=require", "sslnegotiation=direct", "ssl_max_protocol_version=TLSv1.1"]
    options += ["target_session_attrs=standby", "host=", "port=1,2"]
    found = look_up(binary, *[sql(url_of(primary, option), PORT) for option in options])
    for option, (_, error) in zip(options, found, strict=True):
        assert f"`{option.split('=')[0]}" in error
        assert "postgres://" not in error


@pytest.mark.parametrize(
    "url",
    [
        "postgres://tester:a@hunter2@127.0.0.1:{port}/postgres",
        "postgres://tester:hunter2/a?b@127.0.0.1:{port}/postgres",
        "postgres://tester:hunter2/a?hunter2=b@127.0.0.1:{port}/postgres",
        "postgres://tester@127.0.0.1:{port}/postgres?password=a&hunter2=b",
        "postgres://tester@127.0.0.1:{port}/postgres?password=a&hunter2",
        "postgres://tester:hunter2%ff@127.0.0.1:{port}/postgres",
    ],
)
def test_no_error_shows_part_of_a_password_that_lacks_its_escapes(binary, primary, url):
    url = url.format(port=primary.port)
    [found] = look_up(binary, sql(url, PORT))
    log = subprocess.run([binary, "log", "--store", url], capture_output=True, text=True)
    for error in (found.error, log.stderr):
        assert "percent-encode" in error
        assert "hunter2" not in error
