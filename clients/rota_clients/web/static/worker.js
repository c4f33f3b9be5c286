// Runs the app's Python, and carries messages between it and the page.
import { startPython } from "./python.js";

// In this version's cache, so that it is dropped with the sources that it was made from.
const CACHE = new URL("./", import.meta.url).href;
const BYTECODE = `${CACHE}bytecode`;

const tell = (kind, value) => postMessage({ kind, value });
const flet = {}; // Flet's Python adds `start_connection` and `send`.
const early = [];
let deliver = (kind, value) => early.push([kind, value]);

async function keptBytecode() {
  return (await caches.match(BYTECODE, { cacheName: CACHE }))?.arrayBuffer();
}

async function keepBytecode(archive) {
  try {
    if (!(await caches.has(CACHE))) return;
    await (await caches.open(CACHE)).put(BYTECODE, new Response(archive));
  } catch {
    // Storage that is full only makes the next start slower.
  }
}

async function start(settings) {
  const python = await startPython(keptBytecode().catch(() => undefined));
  flet.documentUrl = settings.address;
  python.registerJsModule("flet_js", flet);
  python.runPython("import sys; sys.dont_write_bytecode = False");
  const main = python.pyimport("rota_clients.web.main");
  const listener = await main.start(JSON.stringify(settings), tell, keepBytecode);
  if (!listener) return;
  deliver = listener;
  for (const message of early) deliver(...message);
  await flet.start_connection((packet) => {
    const bytes = packet.toJs();
    postMessage(bytes, [bytes.buffer]);
  });
  tell("connected");
}

onmessage = ({ data: { kind, value } }) => {
  if (kind === "packet") return flet.send(value);
  if (kind !== "start") return deliver(kind, value);
  start(value).catch((error) => {
    console.error(error);
    tell("failed", String(error.message).trim().split("\n").pop());
  });
};
