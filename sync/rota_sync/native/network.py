"""The socket port, on `websockets`."""

import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from ipaddress import ip_address
from urllib.parse import urlsplit

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import InvalidStatus, WebSocketException

from rota_sync.errors import Unreachable
from rota_sync.wire import MAX_FRAME

_KEEPALIVE = 45
_NEXT_STEP = "Check the address, and that `rota relay serve` is running there."
_TRUST = (
    "Check its name and this computer's clock. For an authority of your own, set SSL_CERT_FILE to "
    "its certificate."
)


class Socket:
    def __init__(self, connection: ClientConnection) -> None:
        self._connection = connection

    async def send(self, frame: bytes) -> None:
        try:
            await self._connection.send(frame)
        except WebSocketException as error:
            raise _lost() from error

    async def receive(self) -> bytes:
        try:
            return await self._connection.recv(decode=False)
        except WebSocketException as error:
            raise _lost() from error


def _lost() -> Unreachable:
    return Unreachable("The connection to the relay was lost. Try again in a moment.")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _cause(error: Exception) -> str:
    if isinstance(error, ConnectionRefusedError):
        return "connection refused"
    if isinstance(error, TimeoutError):
        return "no answer"
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted: {error.verify_message}"
    if isinstance(error, InvalidStatus):
        return f"it answered HTTP {error.response.status_code}"
    return str(error)


@asynccontextmanager
async def dial(url: str) -> AsyncIterator[Socket]:
    address = urlsplit(url)
    try:
        connection = await connect(
            url,
            compression=None,  # Frames are ciphertext.
            max_size=MAX_FRAME,
            max_queue=4,
            open_timeout=5,
            close_timeout=1,
            ping_interval=_KEEPALIVE,
            ping_timeout=_KEEPALIVE,
            user_agent_header=None,
            proxy=None if _is_loopback(address.hostname or "") else True,
        )
    except (OSError, WebSocketException, ImportError) as error:
        step = _TRUST if isinstance(error, ssl.SSLCertVerificationError) else _NEXT_STEP
        raise Unreachable(
            f"Cannot reach the relay at {address.netloc} ({_cause(error)}). {step}"
        ) from error
    try:
        yield Socket(connection)
    finally:
        await connection.close()
