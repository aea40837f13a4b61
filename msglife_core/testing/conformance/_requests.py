"""A view of the requests that a channel makes through `context.http`, and of their timeouts."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pytest
from attrs import define


@define
class Request:
    """One request. Its timeout runs on real time, which a check cannot wait for."""

    timeout: float
    is_upload: bool
    is_open: bool = True


@contextmanager
def watching_requests(
    before_each: Callable[[Request], object] = lambda _: None,
) -> Iterator[list[Request]]:
    """List the requests that begin in the block."""
    pytest.importorskip("aiohttp", reason="The channel does not use `context.http`.")
    from ...sdk.http import Http, Upload

    requests: list[Request] = []
    make_request = Http.request
    usual_timeout = inspect.signature(make_request).parameters["timeout"].default

    async def watched(*arguments: Any, **named: Any) -> object:
        bodies = [named.get("data"), *(named.get("form") or {}).values()]
        is_upload = any(isinstance(body, Upload) for body in bodies)
        requests.append(request := Request(named.get("timeout", usual_timeout), is_upload))
        before_each(request)
        try:
            return await make_request(*arguments, **named)
        finally:
            request.is_open = False

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Http, "request", watched)
        yield requests
