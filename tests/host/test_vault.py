"""The vault, and the keys of models in it."""

import asyncio
import stat
import sys
import tarfile
import threading
from contextlib import closing
from pathlib import Path

import keyring
import pytest
from keyring.backends import fail, null

from rota_engine.host.home import Home
from rota_engine.host.local import models, vault
from rota_engine.model.errors import RotaError
from tests.support.cli import until


class Ring(null.Keyring):
    """A stand-in that, while locked, waits for a person as a real one does."""

    def __init__(self):
        self.kept, self.unlocked, self.asked = {}, threading.Event(), 0
        self.unlocked.set()

    def get_password(self, service, account):
        self.asked += 1
        self.unlocked.wait()
        return self.kept.get(account)

    def set_password(self, service, account, value):
        self.unlocked.wait()
        self.kept[account] = value

    def delete_password(self, service, account):
        del self.kept[account]


@pytest.fixture(autouse=True)
def no_keyring(monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", fail.Keyring())
    monkeypatch.setattr(vault, "_unanswered", [])


@pytest.fixture
def ring(no_keyring):
    keyring.set_keyring(used := Ring())
    yield used
    used.unlocked.set()


def add_model(home, name, **more):
    setup = models.prepare(name, "large", provider="anthropic", **more)
    asyncio.run(models.add(home, setup, check=False))


def holding(home, text):
    return [path.name for path in home.path.iterdir() if text.encode() in path.read_bytes()]


@pytest.mark.parametrize("backend", [fail.Keyring, null.Keyring])
def test_without_a_keyring_a_secret_is_in_a_private_file(home, backend):
    keyring.set_keyring(backend())
    vault.put(home, "door", "sesame")
    assert (vault.get(home, "door"), vault.values(home)) == ("sesame", {"sesame"})
    if sys.platform != "win32":
        assert stat.S_IMODE((home.path / "secrets.json").stat().st_mode) == 0o600
    vault.delete(home, "door")
    assert vault.get(home, "door") is None
    assert "sesame" not in (home.path / "secrets.json").read_text()


def test_a_models_key_is_in_the_keyring_until_the_model_goes(home, ring):
    add_model(home, "Claude", key="sesame", base_url="http://me:hidden@localhost:1")
    assert set(ring.kept.values()) == models.secrets(home) == {"sesame", "hidden"}
    add_model(home, "claude", key="barley")
    assert list(ring.kept.values()) == ["barley"]
    assert holding(home, "sesame") == holding(home, "barley") == holding(home, "hidden") == []
    models.remove(home, "claude")
    assert ring.kept == {}


def test_a_key_in_the_query_of_a_models_address_is_refused_and_not_shown(home):
    with pytest.raises(RotaError, match="cannot have a query") as refused:
        add_model(home, "proxy", key="barley", base_url="http://localhost:1/v1?key=sesame")
    assert "sesame" not in str(refused.value) and holding(home, "sesame") == []


def test_a_key_that_left_the_keyring_is_missed(home, ring):
    add_model(home, "claude", key="sesame")
    ring.kept.clear()
    with pytest.raises(RotaError, match="Add the model again"):
        models.ready(models.find(home, None))


def test_a_locked_keyring_is_waited_for_once(home, ring, monkeypatch):
    add_model(home, "claude", key="sesame")
    monkeypatch.setattr(vault, "_KEYRING_SECONDS", 0.1)
    ring.unlocked.clear()
    ring.asked = 0
    models.preflight(models.find(home, None))
    assert ring.asked == 0
    for _ in range(3):
        with pytest.raises(RotaError, match="locked or not running"):
            models.ready(models.find(home, None))
    vault.put(home, "door", "barley")
    assert models.secrets(home) == {"barley"}
    assert until(lambda: ring.asked) == 1
    ring.unlocked.set()
    until(lambda: "sesame" in models.secrets(home))


def test_keys_leave_a_store_of_version_0_1(tmp_path):
    """Commit 39c0f1b wrote it, and was killed. It also holds the key of a removed model."""
    with tarfile.open(Path(__file__).with_name("home-0.1-with-keys.tar.gz")) as archive:
        archive.extractall(tmp_path)
    assert b"sesame-removed" in (tmp_path / "rota.db").read_bytes()
    assert b"sesame-variable" in (tmp_path / "rota.db-wal").read_bytes()
    with closing(Home(tmp_path)) as home:
        assert models.ready(models.find(home, None)).key == "sesame-typed"
        router = models.ready(models.find(home, "router"))
        assert router.key == "sesame-variable"
        assert router.base_url == "http://me:sesame-password@localhost:1/v1"
        assert holding(home, "sesame") == ["secrets.json"]
