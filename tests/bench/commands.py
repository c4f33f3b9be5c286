"""A Python client's side of `processes.Client`. The peers' environment imports it too."""

import asyncio
import json
import sys


async def obey(device):
    """Call the device's methods as told. Between commands its connections stay served."""
    while line := await asyncio.to_thread(sys.stdin.readline):
        command, arguments = json.loads(line)
        print(json.dumps(await getattr(device, command)(**arguments)), flush=True)


class Progress:
    def __init__(self):
        self._event = asyncio.Event()

    def made(self, *_):
        self._event.set()

    async def until(self, condition):
        while not condition():
            self._event.clear()
            await self._event.wait()
