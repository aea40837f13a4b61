"""The bot's access token, from Microsoft Entra ID."""

from urllib.parse import urlencode

from msglife_core.sdk import Context

from .errors import login_error
from .settings import Settings


async def sign_in(settings: Settings, context: Context) -> tuple[str, float]:
    """A new token, and its life in seconds."""
    tenant = settings.login_tenant or settings.tenant_id
    form = {
        "grant_type": "client_credentials",
        "client_id": settings.app_id,
        "client_secret": settings.client_secret.reveal(),
        "scope": f"{settings.issuer.rstrip('/')}/.default",
    }
    response = await context.http.request(
        "POST",
        f"{settings.login_url.rstrip('/')}/{tenant}/oauth2/v2.0/token",
        data=urlencode(form).encode(),
        headers={"Content-Type": "application/x-www-form-urlencoded"},
        timeout=settings.timeout,
    )
    match response.status, response.json_object():
        case 200, {"access_token": str(value), "expires_in": int(life)}:
            return value, life
    raise login_error(response)
