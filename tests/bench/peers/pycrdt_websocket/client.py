"""pycrdt's client, in memory. Its protocol takes a socket for each document."""

import asyncio
import time
import uuid

import pycrdt
import uvloop
from websockets.asyncio.client import connect

from tests.bench.commands import Progress, obey


class Document:
    def __init__(self, id, progress):
        self.id = id
        self.doc = pycrdt.Doc()
        self.text = self.doc.get("instructions", type=pycrdt.Text)
        self._progress = progress

    async def connect(self, url):
        self._socket = await connect(f"{url}/{self.id}", compression=None, proxy=None)
        self._reader = asyncio.create_task(self._read())
        await self.compare()

    async def compare(self):
        self._answered = asyncio.Event()
        await self._socket.send(pycrdt.create_sync_message(self.doc))
        await self._answered.wait()

    async def _read(self):
        async for message in self._socket:
            if message[0] == pycrdt.YMessageType.SYNC:
                if reply := pycrdt.handle_sync_message(message[1:], self.doc):
                    await self._socket.send(reply)
                if message[1] == pycrdt.YSyncMessageType.SYNC_STEP2:
                    self._answered.set()
                self._progress.made()

    async def splice(self, start, deleted, inserted):
        # pycrdt counts in bytes of UTF-8.
        old, updates = str(self.text), []
        start, end = len(old[:start].encode()), len(old[: start + deleted].encode())
        subscription = self.doc.observe(lambda event: updates.append(event.update))
        with self.doc.transaction():
            del self.text[start:end]
            self.text.insert(start, inserted)
        self.doc.unobserve(subscription)
        await self._socket.send(pycrdt.create_update_message(updates[0]))

    async def disconnect(self):
        await self._socket.close()
        await self._reader


class Device:
    def __init__(self):
        self._progress = Progress()

    async def _each(self, action, *arguments):
        await asyncio.gather(*(action(document, *arguments) for document in self._documents))

    async def found(self, url, token, folder, values):
        ids = [uuid.uuid4().hex[:16] for _ in values]
        await self.enter(url, folder, ids)
        for document, fields in zip(self._documents, values, strict=True):
            document.text += fields.pop("instructions")
            document.doc["fields"] = pycrdt.Map(fields)
        await self.stay(url)
        await self._each(Document.compare)
        await self.disconnect()
        return ids

    async def enter(self, url, folder, access):
        self._documents = [Document(id, self._progress) for id in access]

    async def connect(self, url, texts):
        began = time.monotonic()
        await self.stay(url)
        synced = time.monotonic()
        assert [str(document.text) for document in self._documents] == texts
        return {"synced": synced - began, "read": time.monotonic() - began}

    async def stay(self, url):
        await self._each(Document.connect, url)

    async def disconnect(self):
        await self._each(Document.disconnect)

    async def edit(self, edits, pause):
        times = []
        for edit in edits:
            times.append(time.monotonic())
            await self._documents[edit["index"]].splice(*edit["splice"])
            await asyncio.sleep(times[-1] + pause - time.monotonic())
        return times

    async def watch(self, edits):
        times = []
        for edit in edits:
            text = self._documents[edit["index"]].text
            await self._progress.until(lambda text=text, edit=edit: str(text) == edit["text"])
            times.append(time.monotonic())
        return times


if __name__ == "__main__":
    uvloop.run(obey(Device()))
