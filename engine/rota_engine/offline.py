"""Whether a connection failed because this computer has no network."""

import errno
import socket
from collections.abc import Iterator


def is_offline(error: Exception) -> bool:
    causes = [cause for cause in causes_of(error) if isinstance(cause, OSError)]
    for cause in causes:
        if isinstance(cause, socket.gaierror):
            # Linux tells a silent resolver from a mistyped name; macOS and Windows do not.
            return cause.errno == socket.EAI_AGAIN or not has_link()
    # One address of several is often unreachable on a sound network, one without IPv6 say.
    numbers = {cause.errno for cause in causes if cause.errno}
    return bool(numbers) and numbers <= {errno.ENETUNREACH, errno.ENETDOWN}


def has_link() -> bool:
    import psutil

    up = {name for name, state in psutil.net_if_stats().items() if state.isup}
    return any(
        entry.family in (socket.AF_INET, socket.AF_INET6)
        and not entry.address.startswith(("127.", "169.254.", "::1", "fe80:"))
        for name, entries in psutil.net_if_addrs().items()
        if name in up
        for entry in entries
    )


def causes_of(error: BaseException | None) -> Iterator[BaseException]:
    if isinstance(error, BaseExceptionGroup):
        for member in error.exceptions:
            yield from causes_of(member)
    elif error is not None:
        yield error
        yield from causes_of(error.__cause__ or error.__context__)
