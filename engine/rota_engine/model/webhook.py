"""The facts about a routine's webhook. These are synced: only add, at the end."""

from typing import Final, NamedTuple

# Of each key below, the highest number wins.
HOOK: Final = "hook"
# The secret in its URL, or none once that is dead. No secret is ever written twice.
ADDRESS: Final = "hook address"
# The secret that requests must be signed with, or none.
SIGNING: Final = "hook signing"
# The holder's count of the requests that it has refused.
REFUSALS: Final = "hook refusals"

# Requests that came on loopback wait in local settings named "BACKLOG ROUTINE NUMBER of ROUTINE",
# which a purge takes with it. The query takes the start and the end of such a name.
BACKLOG: Final = "webhook request "
IN_BACKLOG: Final = (
    "FROM settings WHERE key > ?1 AND key < ?1 || '~' AND substr(key, -length(?2)) = ?2"
)


class Hook(NamedTuple):
    secret: str = ""
    refused: int = 0
    refused_at: float = 0
    reason: str = ""
    mended: bool = False  # A request has passed since.
    epoch: int = 0  # Of the space's key when an address was made. Each removal begins another.
