"""The methods that change nothing."""

from bisect import bisect_right
from collections.abc import Sequence

from msglife_core.sdk import Json

from . import _protocol as protocol
from ._messages import Messages, Row

_DATABASE = "~/Library/Messages/chat.db"
_DENIED = "authorization denied"


def rows_after(rows: Sequence[Row], rowid: int) -> Sequence[Row]:
    return rows[bisect_right(rows, rowid, key=lambda row: row.id) :]


def is_shown(row: Row, params: Json) -> bool:
    is_wanted = params.get("include_reactions") or "is_reaction" not in row.overrides
    return row.chat is not None and not row.is_hidden and bool(is_wanted)


def require_database(mac: Messages) -> None:
    if not mac.quirks.full_disk_access:
        data = {"path": _DATABASE, "detail": _DENIED, "retryable": True}
        raise protocol.RpcError(-32002, "Database unavailable", data)


def status(mac: Messages, params: Json) -> Json:
    quirks = mac.quirks
    database: dict[str, Json] = {"path": _DATABASE, "ready": quirks.full_disk_access}
    # `typing` is listed even without the bridge, where it seldom works.
    methods = [*protocol.CONTROL, *protocol.STOCK_MUTATIONS]
    if quirks.full_disk_access:
        methods += protocol.READS
    else:
        database["error"] = _DENIED
    if quirks.bridge:
        methods += protocol.BRIDGE_MUTATIONS
    return {
        "version": quirks.version,
        "protocol_version": 1,
        "database": database,
        "bridge": {"ready": quirks.bridge},
        "contacts": {"available": False},
        "methods": methods,
        "supported_methods": list(protocol.METHODS),
    }


def list_chats(mac: Messages, params: Json) -> Json:
    last_row = {row.chat.id: row.id for row in mac.rows if row.chat}
    chats = sorted(mac.chats, key=lambda chat: last_row.get(chat.id, 0), reverse=True)
    keys = ("id", "guid", "identifier", "service", "is_group")
    listed = chats[: params.get("limit", 20)]
    return {"chats": [{key: getattr(chat, key) for key in keys} for chat in listed]}


def history(mac: Messages, params: Json) -> Json:
    if "chat_id" not in params:
        raise protocol.invalid_params("chat_id is required")
    rows = sorted(_in_chat(mac.rows, params), key=lambda row: row.message.at, reverse=True)
    return {"messages": _wire(mac, rows[: params.get("limit", 50)], params)}


def after(mac: Messages, params: Json) -> Json:
    since, limit = params.get("since_rowid", -1), params.get("limit", 100)
    if since < 0 or not 1 <= limit <= 500:
        raise protocol.invalid_params("since_rowid must be 0 or more, and limit 1 to 500")
    rows = _in_chat(rows_after(mac.rows, since), params)
    page = rows[:limit]
    return {
        "messages": _wire(mac, page, params),
        "next_rowid": page[-1].id if page else since,
        "has_more": len(rows) > limit,
    }


def send_status(mac: Messages, params: Json) -> Json:
    row = mac.find(params.get("guid", ""))
    answer = {"ok": True, "guid": params.get("guid")}
    if row is None:
        return answer | {"send_state": "pending", "service": None, "status_fields": None}
    fields = {"is_sent": row.state in ("sent", "delivered"), "error": row.error}
    return answer | {"send_state": row.state, "service": row.service, "status_fields": fields}


def _in_chat(rows: Sequence[Row], params: Json) -> Sequence[Row]:
    if "chat_id" not in params:
        return rows
    return [row for row in rows if row.chat and row.chat.id == params["chat_id"]]


def _wire(mac: Messages, rows: Sequence[Row], params: Json) -> Json:
    attachments = params.get("attachments", False)
    return [mac.wire(row, attachments=attachments) for row in rows if is_shown(row, params)]


ANSWERS = {
    "initialize": status,
    "status": status,
    "chats.list": list_chats,
    "messages.history": history,
    "messages.after": after,
    "message.send_status": send_status,
}
