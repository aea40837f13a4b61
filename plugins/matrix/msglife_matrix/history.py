"""Looking in a room's history for a send whose transaction id no longer protects it."""

from msglife_core.sdk import Call, Context, OwnMessage, Sent, Unresolved, Verdict, match_history

from .client import Client
from .contents import ENCRYPTED, TRANSACTION
from .inbound import sent_at

_CLOCK_SLACK = 60
_MAX_MESSAGES = 10_000


async def reconcile(call: Call, room: str, me: str, client: Client, context: Context) -> Verdict:
    only_ours = {"senders": [me], "types": ["m.room.message", ENCRYPTED]}
    deleted, seen = [], 0
    async for page in client.pages(room, only_ours, {"dir": "b"}):
        now = context.clock.now()
        # Anybody can write our tag, so the server's filter is not relied on.
        own = [event for event in page["chunk"] if event["sender"] == me]
        for event in own:
            content = event["content"]
            if content.get(TRANSACTION) == call.id:
                return Sent(event["event_id"])
            # Deleting strips the tag, so this could be the one.
            if not content and sent_at(event, now) > call.first_attempt_at - _CLOCK_SLACK:
                deleted.append(OwnMessage(event["event_id"], matches=False))
        # History also ends where it was purged. Only an older message shows that it is whole.
        if own and sent_at(own[-1], now) < call.first_attempt_at:
            return await match_history(call, context, deleted)
        if (seen := seen + len(own)) >= _MAX_MESSAGES:
            break
    return Unresolved("it is not in the room's history, which may not reach back far enough")
