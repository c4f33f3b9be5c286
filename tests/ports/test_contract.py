"""One contract, held by the native ports and by the browser's."""

import threading
from contextlib import suppress

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from rota_sync import wire
from tests.ports import contract, socket_contract


def _talk(connection):
    with suppress(ConnectionClosed):
        match connection.request.path:
            case "/echo":
                for frame in connection:
                    connection.send(frame)
            case "/goodbye":
                connection.send(b"goodbye")
            case "/flood":
                connection.send(bytes(wire.MAX_FRAME + 1))
                connection.recv()


def _refuse(connection, request):
    return connection.respond(403, "No.") if request.path == "/refuse" else None


@pytest.fixture(scope="module")
def server():
    options = {"process_request": _refuse, "max_size": None, "compression": None}
    with serve(_talk, "127.0.0.1", 0, **options) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{running.socket.getsockname()[1]}"


@pytest.mark.parametrize("check", contract.CHECKS, ids=lambda check: check.__name__)
def test_crdt_and_crypto(side, check):
    side.call(check)


@pytest.mark.parametrize("check", socket_contract.CHECKS, ids=lambda check: check.__name__)
def test_socket(side, server, check):
    side.call(check, server)


def test_storage_keeps_what_was_committed_and_flushed(side):
    side.call(
        contract.run_sql,
        "CREATE TABLE notes (text)",
        "INSERT INTO notes VALUES ('kept 🙂')",
        "BEGIN",
        "INSERT INTO notes VALUES ('never committed')",
    )
    assert side.call(contract.run_sql, "SELECT text FROM notes") == [("kept 🙂",)]


def test_storage_keeps_the_last_of_many_quick_saves(side):
    steps = ["UPDATE counter SET n = n + 1"] * 50
    side.call(contract.run_sql, "CREATE TABLE counter AS SELECT 0 AS n", *steps)
    assert side.call(contract.run_sql, "SELECT n FROM counter") == [(50,)]


def test_storage_grows_and_shrinks(side):
    grow = [f"INSERT INTO big VALUES ({n}, randomblob(300000))" for n in range(10)]
    side.call(contract.run_sql, "CREATE TABLE big (n, data)", *grow)
    side.call(contract.run_sql, "DELETE FROM big WHERE n != 7", "VACUUM")
    assert side.call(contract.run_sql, "PRAGMA integrity_check") == [("ok",)]
    assert side.call(contract.run_sql, "SELECT n, length(data) FROM big") == [(7, 300000)]
