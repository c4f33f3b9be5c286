"""`rota backup`: what comes back, what is refused, and a copy beside its original."""

import io
import sqlite3
import tracemalloc
from contextlib import closing

import keyring
import pytest

from rota_engine.host.backup import archive, creating, restoring
from rota_engine.host.delivery import outbox
from rota_engine.host.home import Home
from rota_engine.host.local import vault
from rota_engine.views import restored, routines
from tests.support.cli import SOON, until
from tests.support.sandbox import make_skill
from tests.support.scripted_model import Hang

PASSPHRASE = "größer than eight"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "rota.backup"


@pytest.fixture
def ring(monkeypatch):
    entries = {}
    monkeypatch.setattr(keyring, "set_password", lambda _, *pair: entries.update([pair]))
    monkeypatch.setattr(keyring, "get_password", lambda _, account: entries.get(account))
    monkeypatch.setattr(keyring, "delete_password", lambda _, account: entries.pop(account))
    return entries


def dump(rota):
    with closing(sqlite3.connect(rota.home / "rota.db")) as database:
        return list(database.iterdump()), sorted(rota.home.iterdir())


def test_all_comes_back_and_the_originals_keyring_entries_stay(rota, device, ring, file, tmp_path):
    rota.ok("add", "Haiku", "--prompt", "Write a haiku.")
    rota.ok("skill", "add", make_skill(tmp_path))
    for name in ("Default/Cookies", "Default/Cache/data"):
        (path := rota.home / "browser/profile" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(name)
    with closing(Home(rota.home)) as home:
        vault.put(home, "key", "old")
        rota.environment["ROTA_PASSPHRASE"] = PASSPHRASE
        assert rota.json("backup", "create", file)["encrypted"]
        vault.put(home, "key", "new")
    assert file.stat().st_mode & 0o777 == 0o600
    copy = device("copy")
    assert "ROTA_PASSPHRASE" in copy("backup", "restore", file).err
    copy.environment["ROTA_PASSPHRASE"] = "something else"
    assert "not this backup's passphrase" in copy("backup", "restore", file).err
    copy.environment["ROTA_PASSPHRASE"] = PASSPHRASE.replace("ö", "o\u0308")
    assert copy.json("backup", "restore", file)["routines"] == 1
    for command in (["list"], ["history", "Haiku"], ["skill", "list"]):
        assert copy.json(*command) == rota.json(*command)
    skill = "skills/word-count/SKILL.md"
    assert (copy.home / skill).read_bytes() == (rota.home / skill).read_bytes()
    assert [each.name for each in copy.home.glob("browser/profile/Default/*")] == ["Cookies"]
    with closing(Home(copy.home)) as home:
        assert vault.get(home, "key") == "old"
        vault.delete(home, "key")
    assert list(ring.values()) == ["new"]


def test_a_home_in_use_and_a_file_that_is_no_backup_are_never_replaced(rota, device, file):
    rota.use_model("http://127.0.0.1:9/v1")
    rota.ok("add", "Haiku", "--prompt", "Write a haiku.")
    file.write_text("My thesis")
    assert rota("backup", "create", file).status == 2 and file.read_text() == "My thesis"
    file.unlink()
    assert "not encrypted" in rota("backup", "create", file).err
    other = device("other")
    other.use_model("http://127.0.0.1:9/other")
    stray = device("stray")
    stray.ok("list")
    (stray.home / "secrets.json").write_text('{"key": "newer"}')
    for user, said in ((rota, "has routines"), (other, "(models"), (stray, "(secrets.json")):
        before = dump(user)[0]
        done = user("backup", "restore", file)
        assert done.status == 1 and said in done.err and "--home DIR" in done.err
        assert dump(user)[0] == before


def repacked(file, tmp_path, *extra, sql=""):
    with file.open("rb") as source:
        members = {member.name: b"".join(pieces) for member, pieces in archive.read(source, None)}
    (store := tmp_path / "altered.db").write_bytes(members["rota.db"])
    with closing(sqlite3.connect(store)) as database:
        database.executescript(sql)
    pairs, out = [*(members | {"rota.db": store.read_bytes()}).items(), *extra], io.BytesIO()
    archive.write(out, ((archive.Member(n, len(b)), io.BytesIO(b)) for n, b in pairs), None)
    return out.getvalue()


def test_a_bad_file_is_refused_and_changes_nothing(rota, device, file, tmp_path):
    rota.ok("add", "Haiku", "--prompt", "Write a haiku.")
    rota.ok("backup", "create", file)
    rota.environment["ROTA_PASSPHRASE"] = PASSPHRASE
    rota.ok("backup", "create", tmp_path / "sealed")
    plain, sealed = file.read_bytes(), (tmp_path / "sealed").read_bytes()
    names = ("../out", "skills/a/../../../out", str(tmp_path / "out"), "bell", "rota.db")
    statements = ("DROP TABLE rosters", "DELETE FROM spaces", "CREATE VIEW v AS SELECT 1")
    cases = [
        (b"", "not a backup"),
        (plain.replace(b"backup 1", b"backup 2", 1), "newer Rota (format 2"),
        (repacked(file, tmp_path, sql="PRAGMA user_version = 99"), "newer Rota (format 99"),
        *((whole[:cut], "damaged") for whole in (plain, sealed) for cut in (25, -1)),
        *((each[:900] + bytes(64) + each[964:], "damaged") for each in (plain, sealed)),
        *((repacked(file, tmp_path, (name, b"x")), "damaged") for name in names),
        *((repacked(file, tmp_path, sql=sql), "damaged") for sql in statements),
    ]
    copy = device("copy")
    copy.environment["ROTA_PASSPHRASE"] = PASSPHRASE
    copy.ok("list")
    (copy.home / "backup.lock").touch()
    before = dump(copy)
    for content, said in cases:
        file.write_bytes(content)
        done = copy("backup", "restore", file)
        assert done.status and said in done.err, (said, done)
        assert dump(copy) == before and file.read_bytes() == content
    assert not (tmp_path / "out").exists()


def test_memory_does_not_follow_the_size(home, file, tmp_path):
    for number in range(24):
        home.store.rows("INSERT INTO blobs VALUES ('', ?, x'', randomblob(1000000))", number)
    with closing(Home(tmp_path / "copy")) as copy:
        tracemalloc.start()
        creating.create(home, file, PASSPHRASE)
        restoring.restore(copy, file, PASSPHRASE)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert copy.store.rows("SELECT sum(length(sealed)) FROM blobs") == [(24_000_000,)]
    assert peak < 6_000_000


def test_without_a_relay_a_copy_repeats_no_slot_no_run_and_no_message(rota, device, scripted, file):
    model = scripted([Hang("Slow."), "Once.", "Fresh."], rota)
    rota.ok("add", "Slow", "--prompt", "Take your time.")
    running = rota.start("run", "Slow")  # Its dispatcher starts no slot.
    assert model.asked.wait(60)
    once = rota.json("add", "Once", "--prompt", "Say it.", "--when", SOON)
    with closing(Home(rota.home)) as home:
        outbox._put(home.store, outbox.Entry("k", once["id"], "mail", "mail", 0, None, "Hello"))
    rota.ok("backup", "create", file)
    copy = device("copy")
    copy.ok("backup", "restore", file)
    beside = copy.up()
    with closing(Home(copy.home)) as home:
        until(lambda: routines.get(home.space, once["id"]).waiting == restored.HELD)
    model.release()
    assert running.wait().status == 0
    original = rota.up()
    until(lambda: rota.statuses("Once") == ["completed"])
    assert copy("backup", "take-over").status == 2
    original.stop()
    copy.ok("backup", "take-over", "--yes")
    assert copy.statuses("Once") == ["skipped"] and copy.statuses("Slow") == ["interrupted"]
    assert copy.json("run", "Slow")["result"] == "Fresh."
    beside.stop()
    assert len(model.requests) == 3
    with closing(Home(copy.home)) as home:
        assert outbox.entries(home.store) == []


def test_the_copy_of_a_removed_device_is_told_to_pair_again(rota, device, relay, file):
    rota.found(relay.url, relay.token)
    rota.admit(server := device("server"))
    rota.ok("backup", "create", file)
    server.ok("devices", "remove", rota.home.name, "--yes")
    copy = device("copy")
    copy.ok("backup", "restore", file)
    refused = copy("backup", "take-over", "--yes", "--without-relay")
    assert refused.status == 1 and "`rota join`" in refused.err


def test_with_a_relay_a_copy_learns_what_happened_and_ends_no_grant(
    rota, device, scripted, relay, file, tmp_path
):
    model = scripted(["Once."], rota)
    rota.found(relay.url, relay.token)
    (project := tmp_path / "shop").mkdir()
    for name in ("Deleted", "Revoked", "Granted again"):
        rota.ok("add", name, "--prompt", "Edit.", "--folder", project, "--mode", "edit")
        rota.ok("grant", name, "--yes")
    rota.ok("add", "Once", "--prompt", "Say it.", "--when", SOON)
    rota.ok("backup", "create", file)
    original = rota.up()
    rota.ok("rm", "Deleted", "--yes")
    for name in ("Revoked", "Granted again"):
        rota.ok("revoke", name, "--yes")
    rota.ok("grant", "Granted again", "--yes")
    copy = device("copy")
    beside = copy.up()
    copy.ok("backup", "restore", file)
    until(lambda: copy.statuses("Once") == ["completed"])
    copy.use_model(f"{model.url}/other")
    assert "restored from a backup" in copy("grant", "Revoked", "--yes").err
    beside.stop()
    assert "restored from a backup" in copy("run", "Once").err
    for user in (copy, rota):
        user.ok("sync")
        reviews = {each["name"]: each["needs_review"] for each in user.json("list")}
        assert reviews == {"Granted again": False, "Once": False, "Revoked": True}
    original.stop()
    relay.stop()
    assert "--without-relay" in copy("backup", "take-over", "--yes").err
    relay.start()
    copy.ok("backup", "take-over", "--yes")
    assert copy.statuses("Once") == ["completed"] and len(model.requests) == 1


def test_an_empty_home_replaces_no_backup_and_a_used_one_asks_for_no_passphrase(rota, device, file):
    rota.ok("add", "Haiku", "--prompt", "Write a haiku.")
    rota.environment["ROTA_PASSPHRASE"] = PASSPHRASE
    assert "(0.1 MB)" in rota.ok("backup", "create", file)
    before = file.read_bytes()
    done = device("mistyped")("backup", "create", file)
    assert done.status == 2 and "the right home" in done.err and file.read_bytes() == before
    del rota.environment["ROTA_PASSPHRASE"]
    assert "has routines" in rota("backup", "restore", file).err
