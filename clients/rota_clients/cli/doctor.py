"""`rota doctor`."""

import click

from rota_clients.cli import layout
from rota_clients.cli.call import Call, command
from rota_clients.cli.text import dim, green, red, yellow

_COLOURS = {"ok": green, "warning": yellow, "broken": red}


@command("doctor", "rota doctor", "rota doctor --live")
@click.option(
    "--live", is_flag=True, help="Also try connectors, mail servers and, for a few tokens, models."
)
def doctor(call: Call, live: bool) -> int:
    """Check this computer's set-up, and say how to fix it.

    The exit status is 1 if something that is in use is broken.
    """
    from rota_engine.host import doctor, logs
    from rota_engine.host.system import homes

    home = homes.chosen(call.home_path)
    with call.err.waiting("Checking…"):
        findings = doctor.examine(home, live=live)
    broken, log = doctor.is_broken(findings), logs.file_of(home)
    checks = [each._asdict() for each in findings]
    call.answer({"ok": not broken, "home": str(home), "log": str(log), "checks": checks})
    for part, state, detail, fix in findings:
        lead = f"{part:<11} {state:<10}"
        first, *rest = layout.hanging(lead, [detail], call.out.width)
        call.show([[f"{part:<11} ", _COLOURS.get(state, dim)(f"{state:<10}"), *first[1:]], *rest])
        if fix:
            call.show(layout.hanging(" " * len(lead), [dim("Fix: "), fix], call.out.width))
    if broken and log.exists():
        call.hint(f"The log of `rota up` is {log}.")
    return int(broken)
