"""The code in docs/postgresql.md runs, and its messages go with their transactions."""

import ast
import re
from pathlib import Path

import anyio
import psycopg
import pytest

from msglife_core import Host, Outbox

PAGE = Path(__file__).parents[3] / "docs" / "postgresql.md"


@pytest.fixture
def blocks():
    with_psycopg, with_django = (
        compile(block, PAGE, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        for block in re.findall(r"^```python\n(.*?)^```", PAGE.read_text("utf-8"), re.S | re.M)
    )
    return {"psycopg": with_psycopg, "django": with_django}


@pytest.fixture
async def host(msglife_store, chat, sql):
    async with Host(msglife_store, {"telegram": chat.account()}) as running:
        sql("CREATE TABLE orders (id int PRIMARY KEY, paid bool)")
        sql("INSERT INTO orders VALUES (7, false)")
        yield running


async def test_with_psycopg(blocks, host, server_url, schema, sql, chat, clock):
    connecting = psycopg.AsyncConnection.connect(server_url, options=f"-csearch_path={schema}")
    async with await connecting as connection:
        await eval(blocks["psycopg"], {"connection": connection, "host": host, "order_id": 7})
        await clock.until(lambda: chat.texts("1001") == ["Paid"], within=0)
        assert sql("SELECT paid FROM orders") == [(True,)]


@pytest.mark.usefixtures("host")
async def test_with_django(blocks, django_db, msglife_store, schema, sql, chat, clock):
    class Order(django_db.models.Model):
        paid = django_db.models.BooleanField()

        class Meta:
            app_label, db_table = "shop", f'"{schema}"."orders"'

    def view():
        with Outbox(msglife_store, {"telegram": chat.account()}) as outbox:
            exec(blocks["django"], {"outbox": outbox, "order": Order(id=7, paid=True)})
        django_db.connection.close()

    await anyio.to_thread.run_sync(view)
    await clock.until(lambda: chat.texts("1001") == ["Paid"], within=0)
    assert sql("SELECT paid FROM orders") == [(True,)]
