"""The marker that each request carries, and what to tell core when a status brings it back."""

import secrets

from msglife_core.sdk import Call, Context, Json, Operation, Sent

from .errors import error_in_status

_PREFIX = "msglife"
_DELIVERED = ("delivered", "read", "played")


def new_nonce(call: Call) -> str:
    """A retry gets another, so that a status that comes twice is not taken for the retry's."""
    return f"{call.id}-{secrets.token_hex(4)}"


def marker(call: Call) -> str:
    """It names the chat too, since a status may spell the recipient in another way."""
    is_send = call.part.operation is Operation.SEND
    nonce = call.prepared.nonce if is_send else call.id
    return f"{_PREFIX} {call.part.operation} {nonce} {call.conversation}"


async def pass_on(status: Json, context: Context) -> None:
    """A status without the marker is of another program's message."""
    match status:
        case {"id": str(id), "status": str(state), "biz_opaque_callback_data": str(echoed)}:
            words = echoed.split(" ")
        case _:
            return
    if len(words) != 4 or words[0] != _PREFIX or not (id and all(words) and echoed.isprintable()):
        return
    _, operation, nonce, conversation = words
    is_send = operation == Operation.SEND
    # In a group, one member's failure is not the message's.
    is_of_member = any(name.startswith("recipient_participant") for name in status)
    if state == "failed" and not is_of_member:
        errors = status.get("errors")
        error = error_in_status(errors[0] if errors and isinstance(errors, list) else None)
        await context.report_failure(conversation, nonce, error, message_id=id if is_send else None)
    elif is_send and state in ("sent", *_DELIVERED):
        await context.confirm(conversation, nonce, Sent(id))
        if state in _DELIVERED:
            await context.release_next(conversation, nonce)
