// automerge-repo's client, in memory. It has the commands of ../../device.py.
import { createInterface } from "node:readline"
import { setTimeout as sleep } from "node:timers/promises"
import * as Automerge from "@automerge/automerge"
import { Repo, generateAutomergeUrl } from "@automerge/automerge-repo"
import { WebSocketClientAdapter } from "@automerge/automerge-repo-network-websocket"

const now = () => Number(process.hrtime.bigint()) / 1e9

let repo, adapter, ids, handles
// The documents that the server is not known to have in full.
const unconfirmed = new Set()
// Those that this connection has told it about.
const announced = new Set()
let progress = () => {}

async function until(condition) {
  while (!condition()) await new Promise(resolve => (progress = resolve))
}

function open() {
  repo = new Repo({ network: [] })
  handles = null
  repo.synchronizer.on("message", ({ documentId }) => {
    if (announced.add(documentId).size === ids.length) progress()
  })
  repo.synchronizer.on("sync-state", ({ documentId, syncState: { theirHeads } }) => {
    const handle = repo.handles[documentId]
    if (!unconfirmed.has(documentId) || !theirHeads || !handle?.isReady()) return
    if (String(theirHeads) === String(Automerge.getHeads(handle.doc()))) {
      unconfirmed.delete(documentId)
      progress()
    }
  })
}

const device = {
  async found({ url, values }) {
    open()
    handles = values.map(({ instructions, ...fields }) => {
      const whole = Object.entries(fields).map(([k, v]) => [k, new Automerge.ImmutableString(v)])
      return repo.create({ instructions, ...Object.fromEntries(whole) })
    })
    ids = handles.map(handle => handle.documentId)
    ids.forEach(id => unconfirmed.add(id))
    await device.stay({ url })
    await until(() => !unconfirmed.size)
    await device.disconnect()
    return ids
  },

  async enter({ access }) {
    open()
    ids = access
  },

  async connect({ url, texts }) {
    const began = now()
    await device.stay({ url })
    const synced = now()
    if (handles.some((handle, index) => handle.doc().instructions !== texts[index])) {
      throw new Error("A document has the wrong text.")
    }
    return { synced: synced - began, read: now() - began }
  },

  async stay({ url }) {
    announced.clear()
    adapter = new WebSocketClientAdapter(url)
    repo.networkSubsystem.addNetworkAdapter(adapter)
    await adapter.whenReady()
    if (!handles) {
      handles = await Promise.all(ids.map(id => repo.find(id)))
      return
    }
    // The server says nothing about a document that has no news. It works in order, so its
    // refusal of a document that does not exist shows that it has been through the others.
    await until(() => announced.size >= ids.length)
    const unknown = generateAutomergeUrl()
    await repo.find(unknown).catch(() => repo.delete(unknown))
  },

  async disconnect() {
    repo.networkSubsystem.removeNetworkAdapter(adapter)
  },

  async edit({ edits, pause }) {
    const times = []
    for (const { index, splice } of edits) {
      times.push(now())
      handles[index].change(doc => Automerge.splice(doc, ["instructions"], ...splice))
      unconfirmed.add(ids[index])
      if (pause) await sleep(Math.max(0, 1000 * (times.at(-1) + pause - now())))
    }
    await until(() => !unconfirmed.size)
    return times
  },

  async watch({ edits }) {
    const times = []
    for (const { index, text } of edits) {
      const handle = handles[index]
      while (handle.doc().instructions !== text) {
        await new Promise(resolve => handle.once("change", resolve))
      }
      times.push(now())
    }
    return times
  },
}

for await (const line of createInterface({ input: process.stdin })) {
  const [command, options] = JSON.parse(line)
  console.log(JSON.stringify((await device[command](options)) ?? null))
}
process.exit()
