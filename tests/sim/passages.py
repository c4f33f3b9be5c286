"""Passages that several stories share."""

from tests.sim import user


def with_a_routine(world, roles, **values):
    """Paired devices, followed by a routine that the first of them holds and all of them know."""
    devices = world.paired(roles)
    id = user.create(devices[0], **values)
    world.run_until_quiet()
    return *devices, id


def just_before_a_slot(world):
    world.wait(world.to_next_slot - 1)


def want_checkpoints(world):
    """From now on one is due as soon as the tail outweighs the last."""
    world.relay.restart(smallest_checkpointed_tail=0)


def write_until_checkpointed(world, device, id):
    before = world.relay.checkpoints
    for _ in range(10):
        user.write(device, id)
        world.run_until_quiet()
        if world.relay.checkpoints > before:
            return
    raise AssertionError("no checkpoint came")


def is_sending(device, kind):
    """A condition for `World.deliver`: a frame of that kind is the next to reach the relay."""

    def condition():
        frames = device.daemon.talk.line.up if device.daemon.talk else ()
        return bool(frames) and frames[0][2:].startswith(kind.encode())

    return condition
