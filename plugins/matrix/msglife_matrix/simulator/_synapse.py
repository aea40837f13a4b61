"""Running Synapse as a child process that talks to nobody but its tests."""

import base64
import importlib.util
import json
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Self

from msglife_core.sdk import Json

_STARTUP_SECONDS = 100
_UNLIMITED = {"per_second": 1000, "burst_count": 1000}
# Left to its defaults, Synapse would trust matrix.org and federate.
_ISOLATED = {
    "trusted_key_servers": [],
    "federation_domain_whitelist": [],
    "send_federation": False,
    "url_preview_enabled": False,
    "report_stats": False,
    "push": {"enabled": False},
    "presence": {"enabled": False},
}
_QUICK = {
    "bcrypt_rounds": 4,
    "rc_message": _UNLIMITED,
    "rc_room_creation": _UNLIMITED,
    "rc_joins_per_room": _UNLIMITED,
    "rc_login": {"address": _UNLIMITED, "account": _UNLIMITED},
    "rc_joins": {"local": _UNLIMITED},
    "rc_invites": {"per_room": _UNLIMITED, "per_user": _UNLIMITED, "per_issuer": _UNLIMITED},
}
_LOGGING = {
    "version": 1,
    "handlers": {"console": {"class": "logging.StreamHandler"}},
    "root": {"level": "WARNING", "handlers": ["console"]},
}


class Synapse:
    """Use it as `with Synapse.running() as server:`. Many simulators can share one."""

    def __init__(self, folder: Path) -> None:
        self.registration_secret = secrets.token_hex()
        self._folder = folder
        self._process: subprocess.Popen[bytes] | None = None
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self._port: int = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self._port}"
        key = base64.b64encode(secrets.token_bytes(32)).decode().rstrip("=")
        (folder / "signing.key").write_text(f"ed25519 test {key}\n")
        (folder / "logging.yaml").write_text(json.dumps(_LOGGING))
        (folder / "homeserver.yaml").write_text(json.dumps(self._configuration()))

    @classmethod
    @contextmanager
    def running(cls) -> Iterator[Self]:
        if not importlib.util.find_spec("synapse"):
            raise RuntimeError("The Matrix simulator runs Synapse; install matrix-synapse.")
        with tempfile.TemporaryDirectory(prefix="synapse-") as folder:
            server = cls(Path(folder))
            try:
                server.start()
                yield server
            finally:
                server.kill()

    def start(self) -> None:
        """Start it on the same port and database as before, and wait until it answers."""
        log = self._folder / "synapse.log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "synapse.app.homeserver", "-c", "homeserver.yaml"],
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        give_up = time.monotonic() + _STARTUP_SECONDS
        while not self._answers():
            if self._process.poll() is not None or time.monotonic() > give_up:
                raise RuntimeError(f"Synapse did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.05)

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def _answers(self) -> bool:
        connection = HTTPConnection("127.0.0.1", self._port, timeout=5)
        with suppress(OSError, HTTPException), closing(connection):
            connection.request("GET", "/_matrix/client/versions")
            return connection.getresponse().status == 200
        return False

    def _configuration(self) -> Json:
        listener = {
            "port": self._port,
            "bind_addresses": ["127.0.0.1"],
            "type": "http",
            "tls": False,
            "resources": [{"names": ["client"]}],
        }
        return {
            "server_name": "localhost",
            "listeners": [listener],
            "database": {"name": "sqlite3", "args": {"database": "homeserver.db"}},
            "media_store_path": "media",
            "signing_key_path": "signing.key",
            "log_config": "logging.yaml",
            "registration_shared_secret": self.registration_secret,
            "macaroon_secret_key": secrets.token_hex(),
            **_ISOLATED,
            **_QUICK,
        }
