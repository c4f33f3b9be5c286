"""Consent: a run has only the powers that its own runner signed, for the version that it runs."""

from collections import defaultdict

from tests.sim.witness import documents, ever_held, installation, require, top, triggers

_FREE = {"chat-files", "web"}
_OF_MODE = {"read-only": set(), "edit": {"folder-write"}, "full": {"folder-write", "full"}}


def asked(fields):
    """The powers that need a grant, among those that worlds use."""
    return _OF_MODE[fields["mode"]] | ({"check"} if fields["only_if"] else set())


def _is_the_same(signed, fields):
    """Or the same, with fewer triggers or with no schedule."""
    full = fields["mode"] == "full"
    exact = [
        "instructions",
        "only_if",
        *["schedule"] * (full and "manual" not in fields["schedule"]),
    ]
    before, now = ([t if full else t[0] for t in triggers(each)] for each in (signed, fields))
    return all(each in before for each in now) and all(signed[key] == fields[key] for key in exact)


class Consent:
    def __init__(self, world):
        self._world = world
        self._shown = defaultdict(list)

    def signing(self, device, id):
        installed = installation(ever_held(device, id))
        self._shown[device.id, id, installed].append(documents(device)[id][1])

    def covers(self, device, id, fields, powers):
        if not powers:
            return True
        facts = ever_held(device, id)
        grant = top([fact for fact in facts if fact.author == device.id], "grant")
        members = device.space.roster.members
        ended = grant and any(
            (f.kind, f.key, f.number) == ("revocation", device.id, grant.number) and f.body[1]
            for f in facts
            if f.author in members
        )
        shown = self._shown[device.id, id, installation(facts)]
        signed = any(powers <= asked(each) and _is_the_same(each, fields) for each in shown)
        return bool(grant) and not ended and signed and powers <= asked(fields)

    def began(self, device, id, key, powers):
        """An answer in a chat makes do without a grant. Any other run needs all that it asks."""
        fields = documents(device)[id][1]
        needed = (powers - _FREE) | (set() if key.startswith("message:") else asked(fields))
        self._world.checked(f"a run {'has a grant' if needed else 'needs no grant'}")
        allowed = self.covers(device, id, fields, needed)
        require(allowed, "consent", f"{device} begins {key} with {sorted(needed)}")

    def goes_on(self, device):
        for key, job in device.jobs.items():
            if (needed := job.powers - _FREE) and not job.stopped:
                self._world.checked("a run that goes on still has its grant")
                fields = documents(device).get(job.routine, (None, None))[1]
                allowed = fields and self.covers(device, job.routine, fields, needed)
                require(allowed, "consent", f"{device} goes on with {key} and {sorted(needed)}")
