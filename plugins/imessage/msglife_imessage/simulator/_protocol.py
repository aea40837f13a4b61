"""imsg's methods, their strictly typed parameters, and its errors."""

from msglife_core.sdk import Json

_CHAT = {"chat_id": int, "chat_guid": str, "chat_identifier": str}
_TARGETED = {**_CHAT, "message_guid": str}
_SEND = {
    **_CHAT,
    **dict.fromkeys(("to", "text", "service", "region", "transport", "reply_to"), str),
    "allow_sms_fallback": bool,
    "text_formatting": list,
}

CONTROL: dict[str, dict[str, type]] = {
    "initialize": {"protocol_version": int},
    "status": {},
    "watch.unsubscribe": {"subscription": int},
}
READS: dict[str, dict[str, type]] = {
    "chats.list": {"limit": int},
    "messages.history": {"chat_id": int, "limit": int, "attachments": bool},
    "messages.after": {
        **dict.fromkeys(("since_rowid", "chat_id", "limit"), int),
        **dict.fromkeys(("attachments", "include_reactions"), bool),
    },
    "message.send_status": {"guid": str},
    "watch.subscribe": {
        **dict.fromkeys(("since_rowid", "debounce_ms", "buffer_limit"), int),
        **dict.fromkeys(("attachments", "include_reactions"), bool),
    },
}
STOCK_MUTATIONS: dict[str, dict[str, type]] = {
    "send": {**_SEND, "file": str},
    "typing": {**_CHAT, "to": str, "typing": bool},
}
BRIDGE_MUTATIONS: dict[str, dict[str, type]] = {
    "send.tracked": {**_SEND, "attempt_id": str},
    "message.edit": {**_TARGETED, "text": str},
    "message.unsend": _TARGETED,
    "tapback": {**_TARGETED, "reaction": str},
    "poll.send": {
        **_CHAT,
        "question": str,
        "options": list,
        "reply_to": str,
        "suppress_comment": bool,
    },
}
MUTATIONS = STOCK_MUTATIONS | BRIDGE_MUTATIONS
METHODS = CONTROL | READS | MUTATIONS


class RpcError(Exception):
    """An error answer."""

    def __init__(self, code: int, message: str, data: Json) -> None:
        self.wire = {"code": code, "message": message, "data": data}

    @property
    def disposition(self) -> str | None:
        data = self.wire["data"]
        return data.get("disposition") if isinstance(data, dict) else None


def invalid_params(detail: str) -> RpcError:
    return RpcError(-32602, "Invalid params", detail)


def internal_error(detail: str) -> RpcError:
    return RpcError(-32603, "Internal error", detail)


def delivery_failure(disposition: str, detail: str, *, bridge: bool) -> RpcError:
    data = {
        "retry_safe": disposition == "not_started",
        "disposition": disposition,
        "transport": "bridge_v2" if bridge else "applescript",
        "operation": "send",
        "detail": detail,
    }
    if disposition == "not_started":
        return RpcError(-32603, "Delivery failed before dispatch", data)
    return RpcError(-32001, "Delivery outcome unknown", data)


def applescript_refusal(number: int) -> RpcError:
    detail = f"Messages automation failed with AppleScript error {number}."
    return delivery_failure("not_started", detail, bridge=False)


def check_request(request: Json) -> None:
    if not isinstance(request, dict) or request.get("jsonrpc") != "2.0":
        raise RpcError(-32600, "Invalid Request", "jsonrpc must be 2.0")
    method, params = request.get("method"), request.get("params", {})
    if not method or not isinstance(method, str):
        raise RpcError(-32600, "Invalid Request", "method is required")
    if method not in METHODS:
        raise RpcError(-32601, "Method not found", method)
    if not isinstance(params, dict):
        raise invalid_params("params must be an object")
    for key, value in params.items():
        if type(value) is not METHODS[method].get(key):
            raise invalid_params(f"{method} does not take this {key}")
