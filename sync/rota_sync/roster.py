"""Who is in a space: a signed hash chain that the relay and devices verify with this same code."""

from collections.abc import Iterable, Sequence
from typing import Final, NamedTuple

from rota_sync import keys
from rota_sync.encoding import decode
from rota_sync.errors import Malformed
from rota_sync.ports import Crypto

RUNNER: Final = "runner"
EDITOR: Final = "editor"
RECOVERY: Final = "recovery"

MAX_DEVICES: Final = 256
# A whole roster fits in one frame. Additions stop first, which leaves room for removals.
_BYTES_FOR_ADDING = 2**20
_BYTES_IN_ALL = 3 * 2**20


class Member(NamedTuple):
    signing_key: bytes
    agreement_key: bytes
    role: str
    person: str
    label: bytes  # Its name, encrypted under the space key of the entry that added it.

    @property
    def id(self) -> str:
        return keys.device_id(self.signing_key)


class Entry(NamedTuple):
    previous: bytes
    signer: str
    at: float
    added: Member | None
    removed: list[str]
    sealed: dict[str, bytes]  # The space key, for each device that does not have it yet.
    older_key: bytes  # After a rotation: the key before, encrypted under the new one.
    invitation: bytes
    overruled: list[bytes]  # Entries of another branch, which this one replaces.

    @property
    def rotates(self) -> bool:
        return bool(self.removed or self.overruled or not self.previous)


class Roster:
    """One verified chain. Never changed once built."""

    def __init__(self) -> None:
        self.raw: list[bytes] = []
        self.entries: list[Entry] = []
        self.hashes: list[bytes] = []
        self.epochs: list[int] = []  # For each entry, the index of the entry that made its key.
        self.members: dict[str, Member] = {}
        self.removed: dict[str, int] = {}  # The index of the entry that removed each.
        self.invitations: dict[bytes, str] = {}
        self.recovery: str | None = None
        self._size = 0

    def __len__(self) -> int:
        return len(self.raw)

    @property
    def space(self) -> str:
        return self.hashes[0][:16].hex()

    @property
    def head(self) -> bytes:
        return self.hashes[-1] if self.hashes else b""

    @property
    def active(self) -> dict[str, Member]:
        return {id: member for id, member in self.members.items() if id not in self.removed}

    def role(self, device: str) -> str | None:
        """The role of a device that is in the space now."""
        member = self.members.get(device)
        return member.role if member and device not in self.removed else None

    def has(self, length: int, head: bytes) -> bool:
        """Whether a chain of that length and head is this one, or a beginning of it."""
        return length == 0 or (0 < length <= len(self) and self.hashes[length - 1] == head)

    @classmethod
    def trusted(cls, chain: Iterable[bytes]) -> "Roster":
        """Rebuild a chain that was verified before it was stored."""
        roster = cls()
        for raw in chain:
            roster._add(raw, decode(Entry, decode(keys.Signed, raw).content))
        return roster

    def following(self, crypto: Crypto, start: int, chain: Sequence[bytes]) -> "Roster":
        """The roster made of this one's first `start` entries and then `chain`, verified."""
        if not 0 <= start <= len(self):
            raise Malformed("its roster has a gap")
        roster = Roster()
        for raw, entry in zip(self.raw[:start], self.entries, strict=False):
            roster._add(raw, entry)
        for index, raw in enumerate(chain, start):
            signed = decode(keys.Signed, raw)
            entry = decode(Entry, signed.content)
            signer = roster._check(entry, len(raw))
            if self.raw[index : index + 1] != [raw]:
                keys.verify(crypto, signer.signing_key, "roster", "", signed)
            roster._add(raw, entry)
        if not roster or (self and roster.space != self.space):
            raise Malformed("its roster is of another space")
        return roster

    def extended(self, crypto: Crypto, raw: bytes) -> "Roster":
        return self.following(crypto, len(self), [raw])

    def reconciled(self, other: "Roster") -> "Roster | None":
        """The one of two chains that everybody must follow, or None if they are a fork."""
        if self.has(len(other), other.head):
            return self
        if other.has(len(self), self.head):
            return other
        if self.recovery != other.recovery or self._overrules(other) == other._overrules(self):
            return None
        return self if self._overrules(other) else other

    def _overrules(self, other: "Roster") -> bool:
        return any(other.head in entry.overruled for entry in self.entries)

    def _add(self, raw: bytes, entry: Entry) -> None:
        index = len(self)
        self.raw.append(raw)
        self.entries.append(entry)
        self.hashes.append(keys.digest(raw))
        self.epochs.append(index if entry.rotates else self.epochs[-1])
        self.removed.update(dict.fromkeys(entry.removed, index))
        self._size += len(raw)
        if entry.added:
            self.members[entry.added.id] = entry.added
            if entry.invitation:
                self.invitations[entry.invitation] = entry.added.id
            if entry.added.role == RECOVERY:
                self.recovery = entry.added.id

    def _check(self, entry: Entry, size: int) -> Member:
        """Check everything but the signature, and return who must have made it."""
        _require(entry.previous == self.head, "does not follow the one before")
        signer = self.active.get(entry.signer) if self else entry.added
        if signer is None or signer.id != entry.signer:
            raise Malformed("a roster entry is signed by a device that is not in the space")
        _require(signer.role in (RUNNER, RECOVERY), "is signed by an editor")
        _require(bool(entry.added) or entry.rotates, "changes nothing")
        _require(not entry.overruled or signer.role == RECOVERY, "needs the recovery key")
        limit = _BYTES_FOR_ADDING if entry.added else _BYTES_IN_ALL
        _require(self._size + size <= limit, f"is past the roster's limit of {limit >> 20} MiB")
        for device in entry.removed:
            _require(self.role(device) in (RUNNER, EDITOR), "removes what cannot be removed")
            _require(device != signer.id, "removes its own signer")
            own = self.members[device].person == signer.person
            _require(own or signer.role == RECOVERY, "removes another person's device")
        recipients = self.active.keys() - entry.removed if entry.rotates else set()
        if entry.added:
            self._check_addition(entry, entry.added, signer)
            recipients.add(entry.added.id)
        _require(entry.sealed.keys() == recipients, "seals the key to the wrong devices")
        return signer

    def _check_addition(self, entry: Entry, added: Member, signer: Member) -> None:
        roles = {RUNNER}
        if self and signer.role == RUNNER:
            roles |= {EDITOR} if self.recovery else {EDITOR, RECOVERY}
        _require(added.role in roles, f"may not add a device as {added.role!r}")
        _require(added.person == signer.person, "adds another person's device")
        _require(added.id not in self.members, "adds a device again")
        _require(entry.invitation not in self.invitations, "uses an invitation again")
        _require(len(added.signing_key) == len(added.agreement_key) == 32, "has a bad key")
        _require(len(self.active) <= MAX_DEVICES, f"is past the limit of {MAX_DEVICES} devices")


def _require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise Malformed(f"a roster entry {otherwise}")
