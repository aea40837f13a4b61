"""The types of `Context.http`. This module needs the `http` extra."""

from .._net.http import Http, Response, StreamedResponse, Upload
from .._net.websocket import SocketClosed, WebSocket

__all__ = ["Http", "Response", "SocketClosed", "StreamedResponse", "Upload", "WebSocket"]
