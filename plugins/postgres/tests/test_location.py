import logging
import traceback

import pytest

from msglife_core import ConfigError, Host, StoreError
from msglife_postgres import PostgresDatabase
from msglife_postgres.location import parse


def shown(error):
    """All that a traceback or an error tracker could print of it."""
    chain = [error]
    while cause := chain[-1].__cause__ or chain[-1].__context__:
        chain.append(cause)
    return "".join(line for link in chain for line in traceback.format_exception_only(link))


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ann:hunter2@127.0.0.1:6000/shop?sslmode=require",
        "postgres://ann:hun?ter2&lease=9@127.0.0.1:6000/shop",
        "postgresql://127.0.0.1:6000/shop?user=ann&password=hunter2",
    ],
)
def test_the_name_holds_no_password(url):
    database = PostgresDatabase(url)
    assert database.name == "postgresql://ann@127.0.0.1:6000/shop"
    assert "ter2" not in repr(database) + repr(vars(database))
    assert parse(url).lease == 15


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ann:hun%ter2@127.0.0.1/shop",
        "postgresql://ann:hun@ter2@127.0.0.1/shop",
        "postgresql://ann:hun/ter2@127.0.0.1/shop",
        "postgresql://ann:hunter2/shop",
        "postgresql://ann:hunter2@[::1/shop",
        "postgresql://ann:hunter2@127.0.0.1/shop?leese=5",
    ],
)
def test_a_malformed_url_is_refused_without_being_quoted(url):
    with pytest.raises(ConfigError, match="malformed") as refusal:
        Host(url)
    assert "ter2" not in shown(refusal.value)


@pytest.mark.parametrize("query", ["lease=1", "lease=soon", "lease=nan", "schema=", 'schema=a";b'])
def test_our_own_parameters_are_checked(query):
    with pytest.raises(ConfigError, match=query.partition("=")[0]):
        Host(f"postgresql://127.0.0.1/shop?{query}")


def test_other_parameters_reach_libpq_and_override_the_defaults():
    location = parse("postgresql://127.0.0.1/shop?lease=4&connect_timeout=9&schema=chat")
    assert (location.lease, location.schema) == (4, "chat")
    assert location.parameters["connect_timeout"] == "9"


async def test_a_refused_login_names_the_store_and_not_the_password(cluster, caplog):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "psycopg")
    url = f"postgresql://msglife:hunter2@{cluster.url.partition('@')[2]}"
    with pytest.raises(StoreError, match=r"msglife@127.0.0.1.*password authentication") as refusal:
        async with Host(url):
            pass
    assert "hunter2" not in shown(refusal.value) + caplog.text
