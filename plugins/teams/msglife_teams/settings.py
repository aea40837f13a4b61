"""An account's settings."""

import re

from attrs import field, frozen

from msglife_core.sdk import Secret, http_url

from .addresses import is_guid


@frozen(kw_only=True)
class Settings:
    """The keys of a Teams account."""

    app_id: str
    """The Azure Bot's Microsoft App ID."""
    client_secret: Secret
    tenant_id: str
    """The organisation whose people the bot serves."""
    other_tenants: tuple[str, ...] = ()
    """More organisations whose webhooks are taken, or `*` for any."""
    login_tenant: str = ""
    """Where the app signs in, if not in `tenant_id`: `botframework.com` if it is multi-tenant."""
    require_mention: bool = True
    """In channels and group chats, take only what mentions or quotes the bot."""
    service_url: str = field(default="https://smba.trafficmanager.net/teams", validator=http_url)
    """Where to call until a webhook has named the regional address."""
    login_url: str = field(default="https://login.microsoftonline.com", validator=http_url)
    openid_url: str = field(
        default="https://login.botframework.com/v1/.well-known/openidconfiguration",
        validator=http_url,
    )
    """Names the keys that sign webhooks."""
    issuer: str = field(default="https://api.botframework.com", validator=http_url)
    """Who signs webhooks, and whom the bot's own token is for. It is never called."""
    timeout: float = 30

    def __attrs_post_init__(self) -> None:
        if not is_guid(self.app_id):
            raise ValueError("app_id must be a GUID: the Azure Bot's Microsoft App ID.")
        if not is_guid(self.tenant_id):
            raise ValueError("tenant_id must be a GUID: the app's Directory (tenant) ID.")
        if not all(tenant == "*" or is_guid(tenant) for tenant in self.other_tenants):
            raise ValueError('other_tenants must list tenant ids, which are GUIDs, or "*".')
        if not re.fullmatch(r"([0-9A-Za-z][0-9A-Za-z.-]*)?", self.login_tenant):
            raise ValueError("login_tenant must be a tenant's id or its domain.")
        if not self.timeout > 0:
            raise ValueError("timeout must be a positive number of seconds.")

    @property
    def bot_id(self) -> str:
        return f"28:{self.app_id.lower()}"

    def serves(self, tenant: str) -> bool:
        listed = {each.lower() for each in (self.tenant_id, *self.other_tenants)}
        return "*" in listed or tenant in listed
