"""`rota devices`."""

import asyncio

import click

from rota_clients.cli import names, pairing, shapes, sync
from rota_clients.cli.call import Call, Group, command
from rota_clients.cli.text import Part, bold, counted, dim, green
from rota_engine.host import placement
from rota_engine.ops import devices as ops
from rota_engine.rules.wording import relative
from rota_engine.views import people, routines, status, webhooks
from rota_sync.space import Device

_device = click.argument("name", shell_complete=names.devices)


@command("remove", "rota devices remove old-laptop", "rota devices remove old-laptop --to server")
@_device
@click.option(
    "--to",
    metavar="DEVICE",
    shell_complete=names.devices,
    help="The runner that takes its routines. Default: this one.",
)
@click.option(
    "--recovery-key",
    is_flag=False,
    flag_value="-",
    metavar="[KEY]",
    help="An editor needs it. Without KEY it is asked for, or read from stdin.",
)
def remove(call: Call, name: str, to: str | None, recovery_key: str | None) -> None:
    """Lock out a lost device, and hand on its routines."""
    space = call.space
    device, me = status.find_device(space, name), status.sync_status(space).device
    heir = status.find_device(space, to) if to is not None else me if me.can_run else None
    fate = f"go to {heir.name}" if heir else "will not be installed anywhere"
    call.confirm(
        f"{device.name} will no longer sync, and its routines {fate}. Webhooks get new addresses."
    )
    key = None if recovery_key is None else pairing.recovery_key(call, recovery_key)
    with call.err.waiting("Removing…"):
        orphans = asyncio.run(ops.remove(space, device, heir, key))
        asyncio.run(placement.take_over(call.home, orphans, heir))
    sync.send_now(call, "The rest")
    views = [routines.get(space, id) for id in orphans]
    gone = shapes.device(space.devices()[device.id], me.id)
    call.answer(gone | {"routines": [shapes.routine(view) for view in views]})
    call.say("Removed ", bold(device.name), ". It cannot read what is written from now on.")
    for view in views:
        if view.device:
            fate = f"now runs on {view.device.name}."
        elif heir == me:
            fate = f"cannot run here yet. {' '.join(placement.missing_here(call.home, view.id))}"
        else:
            fate = f"waits for {heir.name} to take it." if heir else "is not installed."
        call.say(bold(view.about.name), f" {fate}")
    if hooked := [each.about.name for each in webhooks.addressed(space)]:
        call.warn(
            f"These have new webhook addresses: {', '.join(hooked)}. "
            "Give each sender the one from `rota webhook ROUTINE`."
        )
    call.hint("It keeps what it already had, so replace any model keys that were on it.")


@command("rename", "rota devices rename old-name new-name")
@_device
@click.argument("new_name")
def rename(call: Call, name: str, new_name: str) -> None:
    """Give a device another name."""
    from rota_clients.cli.details import mention_pending

    space = call.space
    before = status.find_device(space, name)
    ops.rename(space, before, new_name)
    after = space.devices()[before.id]
    call.answer(shapes.device(after, space.device))
    call.say(f"{before.name} is now called ", bold(after.name), ".")
    mention_pending(call)


@click.group(cls=Group, commands=[remove, rename], invoke_without_command=True)
@click.pass_context
def devices(ctx: click.Context) -> None:
    """List your devices, rename one, or remove a lost one."""
    if ctx.invoked_subcommand:
        return
    call: Call = ctx.obj
    space = call.space
    known = status.devices(space)
    holders = [view.device.id for view in routines.listing(space) if view.device]
    owners = {each.id: people.owner_name(space, each.id) for each in known}
    call.answer([shapes.device(each, space.device) | {"person": owners[each.id]} for each in known])
    rows: list[list[Part]] = [
        [
            *(dim(each.id[:8]), each.name, each.role, _heard(call, each)),
            counted(holders.count(each.id), "routine") if each.can_run else "",
            *filter(None, [owners[each.id]]),
        ]
        for each in known
    ]
    call.table(("id", "name", "role", "heard from", "holds", *["person"] * space.shared), rows)
    if len(known) == 1:
        call.hint("`rota invite` adds another device, once `rota connect` has set up a relay.")


def _heard(call: Call, device: Device) -> Part:
    if device.id == call.space.device:
        return dim("this device")
    if device.online:
        return green("online")
    return relative(device.seen, call.space.now()) if device.seen else dim("not yet")
