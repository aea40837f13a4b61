"""A server that takes only encrypted connections."""

import os
import shutil

import anyio
import pytest
import trustme

from msglife_core import Message, StoreError
from msglife_postgres.testing import Cluster


@pytest.fixture(scope="module")
def server_url(programs, tmp_path_factory):
    authority, root = trustme.CA(), tmp_path_factory.mktemp("tls") / "root.pem"
    authority.cert_pem.write_to_path(root)
    with Cluster(programs) as cluster:
        cluster.stop()
        data = cluster.log.with_name("data")
        key = data / "server.pem"
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(key)
        key.chmod(0o600)
        shutil.chown(key, data.owner())
        (data / "pg_hba.conf").write_text("hostssl all all 127.0.0.1/32 scram-sha-256\n")
        (data / "postgresql.auto.conf").write_text(
            "ssl = on\nssl_cert_file = 'server.pem'\nssl_key_file = 'server.pem'\n"
        )
        cluster.start()
        yield f"{cluster.url}?sslmode=verify-full&sslrootcert={root}"


async def test_hosts_share_messages_and_large_files(msglife_store, host_on, chat, sql, tmp_path):
    file = tmp_path / "large.bin"
    file.write_bytes(os.urandom(5_000_000))
    async with host_on(msglife_store), host_on(msglife_store, worker=False) as other:
        with anyio.fail_after(30):
            result = await other.send(chat.address, Message("Here", attachments=file))
        sessions = sql(
            """SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
               WHERE application_name = 'msglife'"""
        )
    assert (result.status, sessions) == ("sent", [(True,)])
    assert chat.messages()[0].files == [("large.bin", file.read_bytes())]


async def test_a_host_goes_on_after_its_sessions_are_ended(msglife_store, host_on, chat, sql):
    async with host_on(msglife_store) as host:
        await host.send(chat.address, "before")
        await chat.idle(host)
        sql(
            """SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
               WHERE application_name = 'msglife'"""
        )
        await host.send(chat.address, "after")
    assert chat.texts() == ["before", "after"]


async def test_a_certificate_from_another_authority_is_refused(server_url, host_on, tmp_path):
    trustme.CA().cert_pem.write_to_path(root := tmp_path / "other.pem")
    with pytest.raises(StoreError, match="certificate verify failed"):
        async with host_on(f"{server_url}&sslrootcert={root}"):
            pass
