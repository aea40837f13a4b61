"""What only one person may see. Where the channel cannot hold it, it goes to their DM."""

from attrs import evolve

from msglife_core.sdk import Call, Event, FailureKind, PlatformError, Refusal, RichText, Sent

from . import payloads
from .client import Client
from .render import render

# A slash command works in a channel that the bot is not in.
_OUT_OF_REACH = ("channel_not_found", "not_in_channel", "user_not_in_channel", "is_archived")
_LONGEST_TOAST = 500


def in_direct_message(call: Call) -> Call:
    part = call.part
    return evolve(call, conversation=str(part.only_for), part=evolve(part, thread=None))


async def send_ephemeral(call: Call, client: Client) -> Sent | None:
    """None, with nothing posted, if it must go to the DM. An ephemeral message holds no file."""
    if call.part.files:
        return None
    place = {"channel": call.conversation, "user": call.part.only_for}
    place |= {"thread_ts": call.part.thread} if call.part.thread else {}
    try:
        answer = await client.write("chat.postEphemeral", payloads.content(call) | place)
    except Refusal as refusal:
        if refusal.code in _OUT_OF_REACH:
            return None
        raise
    if not answer.get("message_ts"):
        raise PlatformError(FailureKind.UNKNOWN, "chat.postEphemeral: ok, but with no ts")
    return Sent(answer["message_ts"])


async def toast(click: Event, text: str, client: Client) -> None:
    text = f"{text[: _LONGEST_TOAST - 1]}…" if len(text) > _LONGEST_TOAST else text
    body = render(RichText(text), mentions=False).without_links()
    arguments = {"channel": click.conversation, "user": click.sender.id, "parse": "none"}
    # Slack does not show one in a thread that has no replies yet.
    if click.thread and click.thread != click.message_id:
        arguments["thread_ts"] = click.thread
    await client.read("chat.postEphemeral", {**arguments, "text": body.text, "blocks": body.blocks})
