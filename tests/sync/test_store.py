import sqlite3
import stat
import sys
from contextlib import closing

import pytest

from rota_engine.host.home import Home
from rota_engine.ops import routines
from rota_engine.views.routines import listing
from rota_sync.errors import StoreError


def add(home, name, instructions="Do it."):
    return routines.create(home.space, {"name": name, "instructions": instructions})


def test_the_store_commits_durably(home):
    assert home.store.row("PRAGMA journal_mode") == ("wal",)
    assert home.store.row("PRAGMA synchronous") == (2,)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permission bits")
def test_only_its_owner_can_read_a_home(home):
    add(home, "one")
    modes = {stat.S_IMODE(path.stat().st_mode) for path in home.path.glob("rota.db*")}
    assert modes == {0o600}
    assert stat.S_IMODE(home.path.stat().st_mode) == 0o700


def test_a_full_disk_changes_nothing_and_the_edit_works_later(home):
    id = add(home, "one")
    home.store.rows(f"PRAGMA max_page_count = {home.store.row('PRAGMA page_count')[0]}")
    with pytest.raises(StoreError, match="disk is full"):
        routines.edit(home.space, id, {"instructions": "long " * 10_000})
    assert listing(home.space)[0].about.instructions == "Do it."
    home.store.rows("PRAGMA max_page_count = 1000000")
    routines.edit(home.space, id, {"instructions": "Do it now."})
    assert listing(Home(home.path).space)[0].about.instructions == "Do it now."


def test_a_damaged_store_is_named_and_left_as_it_is(tmp_path):
    (tmp_path / "rota.db").write_bytes(b"not a database" * 100)
    with pytest.raises(StoreError, match=r"rota\.db is damaged"):
        Home(tmp_path)
    assert (tmp_path / "rota.db").read_bytes() == b"not a database" * 100


def test_a_newer_format_is_refused_and_left_as_it_is(tmp_path):
    with closing(sqlite3.connect(tmp_path / "rota.db")) as database:
        database.execute("PRAGMA user_version = 99")
    before = (tmp_path / "rota.db").read_bytes()
    with pytest.raises(StoreError, match="newer Rota"):
        Home(tmp_path)
    assert (tmp_path / "rota.db").read_bytes() == before


def test_the_feed_names_each_changed_subject_once(home):
    first, second = add(home, "one"), add(home, "two")
    position, _ = home.store.changed(0)
    routines.pause(home.space, second)
    routines.pause(home.space, first)
    routines.resume(home.space, second)
    assert home.store.changed(position)[1] == [(home.space.id, first), (home.space.id, second)]


def test_nothing_waits_in_the_outbox_without_a_relay(home):
    add(home, "one")
    assert len(home.space.outbox) == 0
