"""deploy/Caddyfile in a real Caddy on loopback, with a certificate authority of its own."""

import base64
import hashlib
import json
import os
import shutil
import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from websockets.sync.client import connect

from rota_sync import wire
from tests.support.browser import Machine
from tests.support.cli import Rota, until
from tests.support.marks import slow
from tests.support.relay import Relay
from tests.support.scripted_model import ScriptedModel
from tests.web.handset import Handset

CADDYFILE = Path(__file__).parents[2] / "deploy" / "Caddyfile"
ONLY_HERE = "admin off\nskip_install_trust\ndefault_bind 127.0.0.1\nauto_https disable_redirects"


@contextmanager
def caddy(folder, upstream):
    """It has a `url`, a `port`, the `root` to trust, a `tls` that does, and a `log`."""
    if not shutil.which("caddy"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("There is no caddy on PATH.")
    folder.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "Caddyfile").write_text(CADDYFILE.read_text().replace("{", f"{{\n{ONLY_HERE}", 1))
    it = SimpleNamespace(url=f"https://127.0.0.1:{port}", port=port, log=folder / "log")
    it.root = folder / "caddy/pki/authorities/local/root.crt"
    environment = dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(folder))
    environment |= {"ROTA_DOMAIN": it.url, "ROTA_UPSTREAM": f"127.0.0.1:{upstream}"}

    def answers():
        assert process.poll() is None, it.log.read_text()
        with suppress(OSError, httpx2.HTTPError):
            it.tls = ssl.create_default_context(cafile=it.root)
            return httpx2.get(f"{it.url}/health", verify=it.tls, trust_env=False).is_success

    with it.log.open("wb") as log:
        command = [shutil.which("caddy"), "run"]
        process = subprocess.Popen(command, cwd=folder, env=environment, stderr=log)
    try:
        until(answers)
        yield it
    finally:
        process.kill()
        process.wait()


def test_devices_sync_and_a_webhook_starts_a_run(relay, tmp_path):
    with ExitStack() as stack:
        proxy = stack.enter_context(caddy(tmp_path / "caddy", relay.port))
        done = Rota(tmp_path / "wary")("connect", proxy.url, "--token", relay.token)
        assert done.status == 1 and "certificate is not trusted" in done.err
        laptop, studio = (
            stack.enter_context(Rota(tmp_path / name, SSL_CERT_FILE=str(proxy.root)))
            for name in ("laptop", "studio")
        )
        model = stack.enter_context(ScriptedModel(["Sorted."]))
        laptop.found(proxy.url, relay.token)
        laptop.use_model(model.url)
        laptop.ok("add", "Triage", "--prompt", "Sort it.")
        address = laptop.json("webhook", "Triage")["url"]
        assert address.startswith(f"{proxy.url}/")
        laptop.admit(studio)
        laptop.up()
        client = stack.enter_context(httpx2.Client(verify=proxy.tls, trust_env=False))
        assert client.post(address, content="The printer is on fire.").is_success
        until(lambda: studio.ok("sync") and studio.statuses("Triage") == ["completed"])
        assert "The printer is on fire." in str(model.requests)

        relay.kill()
        assert client.post(address, content="Again.").status_code == 502
        until(lambda: '"POST"' in proxy.log.read_text())
        secret = address.rpartition("/")[2]
        assert secret not in proxy.log.read_text()
        assert secret not in (laptop.home / "logs" / "rota.log").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="Others have one loopback address.")
def test_the_limit_for_an_address_is_each_clients_own(tmp_path):
    with ExitStack() as stack:
        limits = {"strangers_an_address": 1, "seconds_to_greet": 120}
        relay = stack.enter_context(Relay(tmp_path / "relay", **limits))
        proxy = stack.enter_context(caddy(tmp_path / "caddy", relay.port))

        def arrive(source, **headers):
            plain = socket.create_connection(("127.0.0.1", proxy.port), 30, (source, 0))
            address = f"wss://127.0.0.1:{proxy.port}/spaces/{'0' * 32}"
            opened = connect(address, sock=plain, ssl=proxy.tls, additional_headers=headers)
            assert isinstance(wire.parse(stack.enter_context(opened).recv(30)), wire.Challenge)
            return opened

        first = arrive("127.0.0.2")
        disguised = arrive("127.0.0.2", **{"X-Forwarded-For": "127.0.0.9"})
        assert wire.parse(disguised.recv(30)).code == wire.Code.BUSY
        for admitted in (arrive("127.0.0.3"), first):
            admitted.send(b"no frame")
            assert wire.parse(admitted.recv(30)).code != wire.Code.BUSY


@slow
@pytest.mark.timeout(600)
def test_a_phone_pairs_through_it(server, serving, tmp_path):
    relay = serving(server("relay-app"), "--app")
    with ExitStack() as stack:
        proxy = stack.enter_context(caddy(tmp_path / "caddy", relay.port))
        laptop = stack.enter_context(Machine(tmp_path / "laptop", SSL_CERT_FILE=str(proxy.root)))
        laptop.found(proxy.url, relay.token)
        laptop.ok("add", "Briefing", "--prompt", "Sum up the news.")
        laptop.up()
        link = json.loads(laptop.start("invite", "--role", "editor", "--json").line())["link"]
        phone = stack.enter_context(Handset(tmp_path / "phone", proxy.port))
        phone._executable = trusting(phone._executable, proxy, tmp_path / "chromium")
        phone.open(link)
        phone.ready()
        phone.press("Pair")
        phone.sees("Synced")
        phone.sees("Briefing")
        phone.page.evaluate("navigator.serviceWorker.ready.then(() => null)")
        assert phone.page.url.startswith(proxy.url) and phone.problems == []


def trusting(chromium, proxy, script):
    """A Chromium that accepts this one certificate, with no change to any trust store."""
    pem = ssl.get_server_certificate(("127.0.0.1", proxy.port))
    key = x509.load_pem_x509_certificate(pem.encode()).public_key()
    digest = hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo))
    flag = f"--ignore-certificate-errors-spki-list={base64.b64encode(digest.digest()).decode()}"
    script.write_text(f'#!/bin/sh\nexec "{chromium}" {flag} "$@"\n')
    script.chmod(0o755)
    return script
