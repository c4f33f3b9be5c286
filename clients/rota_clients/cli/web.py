"""`rota web`. These commands have no home."""

from pathlib import Path

import click

from rota_clients.cli.call import Call, Group, command
from rota_clients.cli.text import bold


@command("build", "rota web build ~/rota-site")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def build(call: Call, folder: Path) -> None:
    """Write the phone app as a static site.

    DIR must be new or empty, or hold an earlier build. The first build downloads about 17 MB of
    pinned packages.
    """
    from rota_clients.web import site

    folder = folder.expanduser().absolute()
    with call.err.waiting("Building the site…"):
        written = site.build(folder)
    size = sum(map(len, written.values()))
    call.answer({"folder": str(folder), "files": len(written), "bytes": size})
    call.say("Wrote the app to ", bold(str(folder)), f" ({size / 1e6:.0f} MB).")
    call.hint(
        "Publish that folder with HTTPS, on a host that you trust with your keys. "
        "Then open it on the phone, and run `rota invite --role editor` here."
    )


web = Group("web", [build], help="Build the app for phones and other browsers.")
