"""From an address to the account that takes its messages."""

from .._model.addresses import split_address
from .._model.message import Content
from .._model.receipt import Result
from .._outbound.compose import Composer
from .._outbound.destination import Destination
from .._outbound.options import SendOptions, check_timeout, fallback_in, policy_for
from .._outbound.outgoing import Outgoing
from .._plugins.account import Account
from .._plugins.loading import is_account_name
from .accounts import Accounts
from .ownership import Ownership
from .runtime import Runtime


class Router:
    """Routes for a running host. It knows another process's tenant after `look_for_tenants`."""

    def __init__(self, runtime: Runtime, accounts: Accounts) -> None:
        self.runtime = runtime
        self._accounts = accounts

    async def look_for_tenants(self, *addresses: object) -> None:
        """An account that this host lacks may have been added by another process."""
        tenants = self.runtime.tenants
        for address in addresses:
            name = address.partition(":")[0].strip() if isinstance(address, str) else ""
            if (
                tenants.needs_a_look(name)
                and name not in self._accounts.broken
                and is_account_name(name)
            ):
                await tenants.look_for(name)

    def ownership(self, account: str) -> Ownership:
        if ownership := self.runtime.ownerships.get(account):
            return ownership
        raise self._accounts.why_unusable(account)

    async def find_account(self, name: str) -> tuple[Account, Composer]:
        """Find an account for a broadcast, and check that it can take messages."""
        await self.look_for_tenants(f"{name}:")
        ownership = self.ownership(name)
        async with ownership.sending(will_wait=False):
            ownership.hosted.submitter.was_used = True
            return ownership.hosted.account, ownership.hosted.composer

    def destination(self, address: str) -> Destination:
        self.ownership(split_address(address)[0])
        return self.runtime.route(address)

    def outgoing(self, to: str, wait: float, options: SendOptions) -> tuple[Ownership, Outgoing]:
        name, conversation = split_address(to)
        ownership = self.ownership(name)
        hosted = ownership.hosted
        conversation = hosted.account.channel.resolve_address(conversation)
        policy = policy_for(hosted.account, options)
        outgoing = Outgoing(
            hosted.submitter,
            hosted.composer,
            conversation,
            policy,
            wait=check_timeout(wait),
            fallbacks=[self.destination(address) for address in policy.fallback],
        )
        return ownership, outgoing

    async def send(
        self, to: str, content: Content, wait: float, options: SendOptions, connection: object
    ) -> Result:
        await self.look_for_tenants(to, *fallback_in(options))
        ownership, outgoing = self.outgoing(to, wait, options)
        try:
            if ownership.takes_sends_at_once or outgoing.policy.dry_run:
                return await outgoing.send(content, connection=connection)
            async with ownership.sending(will_wait=bool(wait)):
                return await outgoing.send(content, connection=connection)
        finally:
            if outgoing.preview:
                await outgoing.remove_unfinished_preview()
