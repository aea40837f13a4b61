"""A Bolt app that loses no event in a crash. msglife receives, and the listeners stay.

MSGLIFE_SLACK_TOKEN=xoxb-... MSGLIFE_SLACK_APP_TOKEN=xapp-... python examples/bolt_inbound.py
"""

import asyncio
import json
import os
import time

from slack_bolt import App, BoltRequest
from slack_sdk import WebClient

from msglife_core import Host, Message, Turn

API_URL = os.environ.get("MSGLIFE_SLACK_API_URL", "https://slack.com/api")
app = App(
    client=WebClient(os.environ["MSGLIFE_SLACK_TOKEN"], base_url=f"{API_URL}/"),
    # So that `dispatch` returns only when the listener has finished.
    process_before_response=True,
    # msglife has verified the request.
    request_verification_enabled=False,
)


@app.event("app_mention")
def on_mention(say):
    say("Working on it.")
    time.sleep(2)
    thanks = {"type": "button", "action_id": "thanks", "text": {"type": "plain_text", "text": "OK"}}
    say("All is well.", blocks=[{"type": "actions", "elements": [thanks]}])


@app.message("ping")
def on_ping(say):
    say("pong")


@app.action("thanks")
def on_thanks(ack, say):
    ack()
    say("You are welcome.")


@app.command("/order")
def on_order(ack, command):
    ack(f"Ordered {command['text']}.")


@app.event("reaction_added")
def on_reaction(event, say):
    say(f"Noted {event['reaction']}.")


# What follows takes the place of `SocketModeHandler(app).start()`.

INTERACTIONS = {"block_actions", "shortcut", "message_action", "view_submission", "view_closed"}
ME = app.client.auth_test()["user_id"]


def payloads_of(event) -> list[dict]:
    """What Slack would have sent to Bolt."""
    if event.is_command or event.raw.get("type") in INTERACTIONS:
        return [event.raw]
    place = {"channel": event.conversation}
    if event.kind == "message":
        # Slack sends a mention as two events, and msglife keeps one.
        is_mention = event.is_group and f"<@{ME}" in event.raw.get("text", "")
        kinds = ["message", "app_mention"] if is_mention else ["message"]
        inner = [event.raw | place | {"type": kind} for kind in kinds]
    elif event.kind == "edit":
        inner = [place | {"type": "message", "subtype": "message_changed", "message": event.raw}]
    else:
        inner = [event.raw]
    return [{"type": "event_callback", "event": each} for each in inner]


async def feed(turn: Turn) -> Message | str | None:
    (event,) = turn.events
    for payload in payloads_of(event):
        request = BoltRequest(body=payload, mode="socket_mode")
        response = await asyncio.to_thread(app.dispatch, request)
        if response.status >= 500:
            raise RuntimeError("A listener failed. Bolt has logged why.")
    if not (event.is_command and response.status == 200 and response.body):
        return None
    # What a command's listener gave to `ack`. Only the command's sender sees it.
    if "json" not in response.first_headers()["content-type"]:
        return response.body
    said = json.loads(response.body)
    return (
        Message(native={"blocks": said["blocks"]})
        if said.get("blocks")
        else said.get("text") or None
    )


async def main() -> None:
    async with Host.from_config() as host:
        await host.serve(feed, events=["reaction", "membership", "other"], failure_notice="")


if __name__ == "__main__":
    asyncio.run(main())
