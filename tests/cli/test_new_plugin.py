"""That it passes the kit under tox is checked in tests/scaffold."""

import re
import tomllib
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


async def test_it_names_everything_for_the_platform_and_overwrites_nothing(msglife):
    made = await msglife("new-plugin", "acme-chat", "--core", CHECKOUT)
    package = msglife.folder / "msglife-acme-chat"
    (package / "README.md").write_text("mine")
    again = await msglife("new-plugin", "acme-chat", "--core", CHECKOUT)

    assert (made.code, again.code, (package / "README.md").read_text()) == (0, 2, "mine")
    project = tomllib.loads((package / "pyproject.toml").read_text())["project"]
    channels = project["entry-points"]["msglife.channels"]
    assert channels == {"acme-chat": "msglife_acme_chat:AcmeChatChannel"}
    assert "class AcmeChatChannel" in (package / "msglife_acme_chat/channel.py").read_text()
    [core] = re.findall(r"MSGLIFE_CORE:(.*?)}", (package / "tox.ini").read_text())
    assert (package / core).resolve() == CHECKOUT.resolve()
