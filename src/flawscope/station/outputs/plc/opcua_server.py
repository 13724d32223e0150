"""asyncua's server, behind our door and with its lenient defaults closed."""

import asyncio
import hmac
from datetime import UTC, datetime
from typing import Any

from asyncua import ua
from asyncua.common.utils import ServiceError
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.server.binary_server_asyncio import OPCUAProtocol
from asyncua.server.internal_server import InternalServer
from asyncua.server.internal_session import InternalSession
from asyncua.server.server import Server
from asyncua.server.uaprocessor import PublishRequestData, UaProcessor
from asyncua.server.user_managers import UserManager
from asyncua.ua.status_codes import StatusCodes

from flawscope.station.outputs.plc.certificate import load_or_make, usual_uri
from flawscope.station.outputs.plc.door import Door
from flawscope.station.outputs.plc.settings import PlcSettings

_ENCRYPTED = [
    ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt,
    ua.SecurityPolicyType.Aes128Sha256RsaOaep_SignAndEncrypt,
    ua.SecurityPolicyType.Aes256Sha256RsaPss_SignAndEncrypt,
]
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


class GuardedServer(Server):
    """Open to anyone that the door lets in; or, with a certificate, encrypted and with a login."""

    def __init__(self, door: Door, settings: PlcSettings) -> None:
        super().__init__(InternalServer(_Logins(door, settings)))
        self._door, self._application_uri = door, usual_uri()
        self._closing: set[asyncio.Task[Any]] = set()
        self.name = self.manufacturer_name = "Flawscope"
        self.product_uri = "urn:flawscope"
        self.application_type = ua.ApplicationType.Server
        self.set_endpoint(f"opc.tcp://{door.address}")
        self.disable_clock()  # its loop would hold up stopping for a second; see `tell_time`
        if settings.certificate and settings.private_key:
            identity = load_or_make(settings.certificate, settings.private_key, door.address.host)
            self.iserver.certificate, self.iserver.private_key = identity
            self._application_uri = identity.uri
            self.set_security_policy(_ENCRYPTED)
            self.set_identity_tokens([ua.UserNameIdentityToken])
        else:
            self.set_security_policy([ua.SecurityPolicyType.NoSecurity])
            self.set_identity_tokens([ua.AnonymousIdentityToken])

    async def start(self) -> None:
        """Serve the connections that the door lets in."""
        await self._setup_server_nodes()
        await self.iserver.start()
        clients: list[OPCUAProtocol] = []
        await self._door.open(
            lambda: _Connection(self.iserver, self._policies, clients, self._closing, self.limits)
        )

    async def tell_time(self) -> None:
        """Set the server's clock, which some clients watch to see that it lives."""
        await self.iserver.current_time_node.write_value(datetime.now(UTC))

    @property
    def has_subscribers(self) -> bool:
        """Whether any client is told of changes without reading."""
        return bool(self.iserver.subscription_service.subscriptions)

    async def notify_now(self) -> None:
        """Send subscribers what they would get at their next interval."""
        for subscription in list(self.iserver.subscription_service.subscriptions.values()):
            await subscription.publish_results()


class _Logins(UserManager):
    """Nobody becomes asyncua's administrator, who could write to anything."""

    def __init__(self, door: Door, settings: PlcSettings) -> None:
        self._door, self._user, self._password = door, settings.user, settings.login_password

    def get_user(
        self,
        iserver: InternalServer,
        username: str | None = None,
        password: str | None = None,
        certificate: Any = None,
    ) -> User | None:
        if not self._user:
            return User(UserRole.User)
        if _same(username, self._user) & _same(password, self._password):
            return User(UserRole.User, username)
        self._door.note_refusal("a login with a wrong `user` or password")
        return None


def _same(given: str | None, right: str | None) -> bool:
    return bool(given and right and hmac.compare_digest(given.encode(), right.encode()))


class _Connection(OPCUAProtocol):
    def __init__(
        self,
        core: InternalServer,
        policies: list[Any],
        clients: list[OPCUAProtocol],
        closing: set[asyncio.Task[Any]],
        limits: Any,
    ) -> None:
        super().__init__(core, policies, clients, [], limits)
        self._closing = closing

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        if self.transport is not None:
            self.processor = _Processor(self.iserver, self.transport, self.limits)
            self.processor.set_policies(self.policies)

    def connection_lost(self, ex: BaseException | None) -> None:
        super().connection_lost(ex)
        for task in self.closing_tasks:  # the loop alone would not keep them alive
            self._closing.add(task)
            task.add_done_callback(self._closing.discard)


class _Processor(UaProcessor):
    def _session_to_activate(self, requesthdr: ua.RequestHeader) -> InternalSession:
        """Have a client that reconnects log in anew, so that no session is ever taken over."""
        session = super()._session_to_activate(requesthdr)
        if session is not self.session:
            raise ServiceError(StatusCodes.BadSessionIdInvalid)
        return session

    async def forward_publish_response(
        self, result: ua.PublishResult, requestdata: PublishRequestData
    ) -> None:
        """asyncua groups an interval's changes by variable, so Valid could precede its result."""
        for notification in result.NotificationMessage.NotificationData:
            if isinstance(notification, ua.DataChangeNotification):
                notification.MonitoredItems.sort(
                    key=lambda change: change.Value.SourceTimestamp or _LONG_AGO
                )
        await super().forward_publish_response(result, requestdata)
