"""schemathesis, which knows only `/openapi.json`, against the running server."""

import os
import sys

import anyio

from msglife_web import limits

EXAMPLES = os.environ.get("MSGLIFE_FUZZ_EXAMPLES", "10")
CONFIG = """
[checks.positive_data_acceptance]
# No schema can say which accounts exist, or what a channel can send.
expected-statuses = ["2xx", "404", "409", "422"]

# Most requests name something that exists, and so get past the first check.
[dictionaries]
addresses.values = ["bot:room", "bot:other"]
accounts.values = ["bot"]
keys.values = ["sale"]
ids.values = [1, 2]

[parameters]
"path.id" = { dictionary = "ids", probability = 0.8 }
"path.key" = { dictionary = "keys", probability = 0.8 }
"path.name" = { dictionary = "accounts", probability = 0.5 }
"query.account" = { dictionary = "accounts", probability = 0.8 }
"query.address" = { dictionary = "addresses", probability = 0.8 }
"query.source" = { dictionary = "addresses", probability = 0.8 }
"query.to" = { dictionary = "addresses", probability = 0.8 }
"body.address" = { dictionary = "addresses", probability = 0.8 }
"body.source" = { dictionary = "addresses", probability = 0.8 }
"body.to" = { dictionary = "addresses", probability = 0.8 }
"""


async def test_no_request_gets_a_500_or_an_answer_that_is_not_described(
    serve, host, tokens, hold, dead_letter, tmp_path, monkeypatch
):
    # Once a request has paused the account, each send would wait for as long as it asks to.
    monkeypatch.setattr(limits, "MOST_WAITING", 0)
    await hold("held")
    await dead_letter("dead")
    await host.broadcast(["bot:room"], "Sale", key="sale")
    (tmp_path / "schemathesis.toml").write_text(CONFIG)

    async with serve(host) as api:
        done = await anyio.run_process(
            [
                *(sys.executable, "-m", "schemathesis.cli", "run", f"{api.base_url}/openapi.json"),
                *("--header", f"Authorization: Bearer {tokens['token']}"),
                *("--phases", "coverage,fuzzing", "--max-examples", EXAMPLES, "--seed", "1"),
            ],
            cwd=tmp_path,
            env=os.environ | {"NO_PROXY": "*"},
            check=False,
        )

    assert done.returncode == 0, (done.stdout + done.stderr).decode()
