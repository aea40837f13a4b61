"""The console's sign-in."""

from fastapi import Request
from pydantic import BaseModel, Field

from .. import limits
from ..routing import router_for
from ..tokens import Role

# Not open to a session, or one could renew itself for ever.
router = router_for(frozenset({Role.OPERATOR}), "console")


class Session(BaseModel):
    """A credential that stands in for the operator's token, for a time."""

    token: str
    expires_in: int = Field(description="Seconds.")


@router.post("/v1/session")
async def sign_in(request: Request) -> Session:
    """Exchange the operator's token for one that expires."""
    return Session(token=request.app.state.tokens.new_session(), expires_in=limits.SESSION_SECONDS)
