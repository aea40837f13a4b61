import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from msglife_core import Host
from msglife_postgres.testing import Cluster, find_programs, throwaway_store

# For the helpers beside this file, whichever folder pytest starts in.
sys.path.append(str(Path(__file__).parent))


def give_up(why):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(why)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def programs():
    return find_programs() or give_up(
        "PostgreSQL's initdb is not installed. MSGLIFE_TEST_POSTGRES can name a server "
        "instead, for all tests but those that restart it."
    )


@pytest.fixture(scope="session")
def cluster(programs):
    """A server of the tests' own, which they may stop."""
    with Cluster(programs) as running:
        yield running


@pytest.fixture(scope="session")
def pgbouncer():
    """The program."""
    found = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    return found or give_up("PgBouncer is not installed.")


@pytest.fixture(scope="session")
def server_url(request):
    return os.environ.get("MSGLIFE_TEST_POSTGRES") or request.getfixturevalue("cluster").url


@pytest.fixture(scope="session")
def django_db(server_url):
    """The module `django.db`, set up for the server."""
    import django
    import django.db.models
    from django.conf import settings

    options = conninfo_to_dict(server_url)
    database = {"ENGINE": "django.db.backends.postgresql", "NAME": options.pop("dbname")}
    settings.configure(DATABASES={"default": {**database, "OPTIONS": options}})
    django.setup()
    return django.db


@pytest.fixture
def msglife_store(server_url):
    with throwaway_store(server_url) as url:
        yield url


@pytest.fixture
def schema(msglife_store):
    return parse_qs(urlsplit(msglife_store).query)["schema"][0]


@pytest.fixture
def sql(server_url, schema):
    """Runs a statement in the store's schema, and returns its rows."""
    with psycopg.connect(server_url, autocommit=True, options=f"-csearch_path={schema}") as admin:

        def run(statement, *parameters):
            cursor = admin.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else None

        yield run


@pytest.fixture
async def wire(msglife_store):
    from wire import Wire

    async with Wire(msglife_store) as running:
        yield running


@pytest.fixture
def host_on(chat):
    """A host with the account "bot", on real time."""

    def make(url, *, worker=True, **settings):
        account = {**chat.account(), "allow_from": ["*"], "pace": False, **settings}
        return Host(url, {"bot": account}, worker=worker)

    return make


@pytest.fixture
def msglife(tmp_path):
    """Runs a command on a store."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("MSGLIFE_")}

    def run(store, *arguments):
        return subprocess.run(
            [sys.executable, "-m", "msglife_core", *arguments],
            cwd=tmp_path,
            env={**inherited, "MSGLIFE_STORE": store},
            capture_output=True,
            text=True,
        )

    return run
