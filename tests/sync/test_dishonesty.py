"""What a dishonest relay or a dishonest editor can achieve: nothing but withholding."""

import asyncio
import base64
import zlib

import pytest

from rota_engine.host.dispatch import journal
from rota_engine.host.home import Home
from rota_engine.model import facts as kinds
from rota_engine.model.run import Outcome, Status
from rota_engine.ops import devices, routines, runs
from rota_engine.ops import relay as relay_ops
from rota_engine.views import runs as run_views
from rota_engine.views import status
from rota_engine.views.routines import get
from rota_sync import changes, intake, keys, membership, records, wire
from rota_sync.encoding import decode, pack
from rota_sync.errors import RotaError, SyncError
from rota_sync.link import online
from rota_sync.records import Batch
from tests.support.devices import founder, paired, sync
from tests.support.proxy import Proxy

RUN = kinds.Run("manual", "laptop", Status.COMPLETED, 1.0, result="forged")


@pytest.fixture
def proxy(relay):
    with Proxy(relay) as running:
        yield running


@pytest.fixture
def laptop(tmp_path, proxy):
    return founder(tmp_path / "laptop", proxy)[0]


@pytest.fixture
def server(tmp_path, laptop):
    return paired(laptop, tmp_path / "server")


@pytest.fixture
def routine(laptop, server):
    id = routines.create(laptop.space, {"name": "report", "instructions": "original"})
    sync(laptop, server)
    return id


def instructions(home, id):
    return get(home.space, id).about.instructions


def reasons(home):
    return [each.reason for each in intake.set_aside(home.space)]


def with_records(change):
    def rewrite(frame):
        if isinstance(frame, wire.Records):
            return frame._replace(records=change(frame.records))
        return frame

    return rewrite


def receive_once(home, proxy, change):
    """Read the rewritten log, as a session that uploads no checkpoint does."""

    async def read():
        async with online(home.space):
            pass

    proxy.rewrite = with_records(change)
    asyncio.run(read())
    proxy.rewrite = lambda frame: frame


def latest_edit(home, id):
    return Batch([changes.bundle_of(id, home.space.documents.history(id)[-1:])], [], [])


def record_a_run(home, id, result, transcript):
    start = home.space.facts.make(kinds.START, id, RUN, number=1, key="request:1 abc")
    journal.record(home.space, start, RUN, Outcome(Status.COMPLETED, result=result), transcript)


@pytest.mark.parametrize("part", ["header", "sealed", "signature"])
def test_an_altered_record_is_set_aside_and_its_edit_arrives_later(
    laptop, server, routine, proxy, part
):
    def alter(raw):
        record = decode(wire.Record, raw)
        value = getattr(record, part)
        return pack(record._replace(**{part: value[:-2] + bytes([value[-2] ^ 1]) + value[-1:]}))

    routines.edit(laptop.space, routine, {"instructions": "edited"})
    sync(laptop)
    receive_once(server, proxy, lambda received: [*map(alter, received)])
    assert instructions(server, routine) == "original"
    assert reasons(server) == ["its signature is wrong"]
    sync(server, laptop, server)
    assert instructions(server, routine) == "edited"


def test_replayed_records_undo_nothing(laptop, server, routine, proxy):
    old = [r for f in map(wire.parse, proxy.traffic) for r in getattr(f, "records", [])]
    routines.edit(laptop.space, routine, {"instructions": "edited"})
    routines.delete(laptop.space, routine)
    sync(laptop, server)
    receive_once(server, proxy, lambda received: [*old, *reversed(old), *received])
    view = get(server.space, routine)
    assert old
    assert (view.about.instructions, bool(view.deleted), reasons(server)) == ("edited", True, [])


def test_a_record_forged_with_the_relay_s_own_key_is_set_aside(laptop, server, routine, proxy):
    platform, space = laptop.store.platform, laptop.space
    routines.edit(space, routine, {"instructions": "forged"})
    outsider = keys.Identity(platform.crypto, bytes(32))
    impostor = keys.Identity(platform.crypto, bytes(32))
    impostor.id = space.device
    # Even a forger who had learnt the space's key lacks a member's signature.
    forged = [
        records.seal(platform, space.roster, space.keyring, author, latest_edit(laptop, routine))
        for author in (outsider, impostor)
    ]
    receive_once(server, proxy, lambda _: forged)
    assert instructions(server, routine) == "original"
    assert sorted(reasons(server)) == [
        "its author is not a device of this space",
        "its signature is wrong",
    ]


def test_the_relay_cannot_add_itself_to_the_roster(laptop, server, proxy):
    platform, roster = laptop.store.platform, laptop.space.roster
    outsider = keys.Identity(platform.crypto, bytes(32))
    newcomer = membership.Newcomer.of(outsider, "spy")
    genuine = membership.amend(platform, roster, laptop.space.identity, add=newcomer).raw[-1]
    forged = pack(outsider.sign("roster", "", decode(keys.Signed, genuine).content))
    entries = wire.Entries(len(roster), [forged])
    proxy.rewrite = lambda frame: entries if isinstance(frame, wire.Presence) else frame
    with pytest.raises(SyncError, match="signature is wrong"):
        sync(server)
    assert server.space.roster.head == roster.head


def test_the_relay_cannot_lead_a_newcomer_into_another_space(tmp_path, laptop, proxy):
    decoy = Home(tmp_path / "decoy").space.roster

    def rewrite(frame):
        to_newcomer = isinstance(frame, wire.Entries) and frame.start == 0
        return wire.Entries(0, decoy.raw) if to_newcomer else frame

    proxy.rewrite = rewrite
    with pytest.raises(SyncError, match="another space"):
        paired(laptop, tmp_path / "newcomer")


def test_a_removed_device_cannot_backdate_an_edit_with_the_relay_s_help(
    laptop, server, routine, proxy
):
    asyncio.run(devices.remove(laptop.space, status.find_device(laptop.space, "server"), None))
    routines.edit(server.space, routine, {"instructions": "backdated"})
    backdated = server.space.seal(latest_edit(server, routine))
    receive_once(laptop, proxy, lambda _: [backdated])
    assert instructions(laptop, routine) == "original"


def test_a_swapped_transcript_is_noticed(laptop, server, routine, proxy):
    record_a_run(laptop, routine, "done", b'{"kind": "text", "text": "real"}\n')
    sync(laptop, server)
    (view,) = run_views.history(server.space, routine)
    proxy.rewrite = lambda f: f._replace(data=b"other") if isinstance(f, wire.Reply) else f
    with pytest.raises(RotaError, match="copy of this transcript is wrong"):
        asyncio.run(runs.fetch_transcript(server.space, view))
    proxy.rewrite = lambda frame: frame
    assert asyncio.run(runs.fetch_transcript(server.space, view))[0]["text"] == "real"


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (kinds.CLAIM, kinds.Empty()),
        (kinds.GRANT, ()),
        (kinds.START, RUN),
        (kinds.OUTCOME, RUN),
        (kinds.FLOOR, kinds.Empty()),
    ],
)
def test_an_editor_cannot_make_a_runner_s_fact(tmp_path, laptop, routine, kind, body):
    phone = paired(laptop, tmp_path / "phone", "editor")
    own = phone.space.facts.make(kind, routine, body, number=9, key="request:1 abc")
    signed = decode(keys.Signed, own.raw)
    in_its_name = signed.content.replace(own.author.encode(), laptop.space.device.encode())
    attempts = [own.raw, pack([in_its_name, signed.signature]), pack([in_its_name, b""])]

    async def send():
        async with online(phone.space) as talk:
            for raw in attempts:
                append = wire.Append(phone.space.seal(Batch([], [raw], [])), [], None)
                assert (await talk.reply(talk.exchange.ask(append))).code == wire.Code.OK

    asyncio.run(send())
    sync(laptop)
    assert laptop.space.facts.select("number = 9") == []
    assert len(reasons(laptop)) == 3
    assert get(laptop.space, routine).here


def test_a_record_can_be_discarded_and_then_no_longer_shows(laptop, server, routine, proxy):
    receive_once(server, proxy, lambda _: [b"junk"])
    (junk,) = intake.set_aside(server.space)
    relay_ops.discard(server.space, junk.id[:6])
    assert reasons(server) == []


def test_no_plaintext_is_on_the_wire_or_the_relay_s_disk(tmp_path, relay, proxy):
    words = ["kingfisher", "marmalade", "quicksilver", "thunderclap", "periwinkle", "nightingale"]
    home, recovery_key = founder(tmp_path / words[0], proxy)
    other = paired(home, tmp_path / words[1])
    id = routines.create(home.space, {"name": words[2], "instructions": words[3]})
    record_a_run(home, id, words[4], f'{{"kind": "text", "text": "{words[5]}"}}\n'.encode())
    sync(home, other)
    (view,) = run_views.history(other.space, id)
    assert asyncio.run(runs.fetch_transcript(other.space, view))[0]["text"] == words[5]

    on_the_wire = b"".join(proxy.traffic)
    seen = on_the_wire + b"".join(file.read_bytes() for file in relay.folder.iterdir())
    secrets = [*words, id, recovery_key, "instructions", "outcome"]
    for secret in [*map(str.encode, secrets), *home.space.keyring.values(), home.space.state.seed]:
        for form in (secret, secret.hex().encode(), base64.b64encode(secret)[:-4]):
            assert form not in seen
    assert relay.token.encode() not in on_the_wire
    # Nor is it merely compressed.
    for at in (index for index in range(len(seen)) if seen.startswith(b"\x78\x9c", index)):
        with pytest.raises(zlib.error):
            zlib.decompress(seen[at:])
