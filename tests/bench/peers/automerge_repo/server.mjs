// automerge-repo as a sync server: it stores documents in files and offers none unasked.
import { Repo } from "@automerge/automerge-repo"
import { WebSocketServerAdapter } from "@automerge/automerge-repo-network-websocket"
import { NodeFSStorageAdapter } from "@automerge/automerge-repo-storage-nodefs"
import { WebSocketServer } from "ws"

// The default of 5 s drops a client that is busy with a thousand documents.
const KEEPALIVE = 60_000

const sockets = new WebSocketServer({ host: "127.0.0.1", port: 0 })
const listening = new Promise(resolve => sockets.on("listening", resolve))
const repo = new Repo({
  network: [new WebSocketServerAdapter(sockets, KEEPALIVE)],
  storage: new NodeFSStorageAdapter(process.argv[2]),
  peerId: "server",
  sharePolicy: async () => false,
})
await Promise.all([listening, repo.storageId()])
console.log(String(sockets.address().port))
