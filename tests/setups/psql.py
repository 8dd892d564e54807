"""PostgreSQL's own client, as the measure of what a URL should do."""

import subprocess

from postgres_server import SCRIPT

ENCRYPTION = """select case when ssl then version else 'plain' end as it
                from pg_stat_ssl where pid = pg_backend_pid()"""


def psql(url, query):
    """The answer, or `None` if it failed."""
    done = subprocess.run([SCRIPT, "sql", url, query], capture_output=True, text=True)
    return done.stdout.strip() if done.returncode == 0 else None


def url_of(server, options="", host="127.0.0.1"):
    return f"postgres://tester:hunter2@{host}:{server.port}/postgres?{options}"
