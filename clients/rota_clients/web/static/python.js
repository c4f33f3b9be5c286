// Starts Pyodide with Rota's packages in place and the ports' bridge registered.
import { loadPyodide } from "./pyodide/pyodide.mjs";
import * as bridge from "./bridge.js";

const PACKS = ["libraries.pack", "rota.pack"];
const TAR_BLOCK = 512;
// Bytecode names the time of its source, so that must be the same at each start.
const WRITTEN = Date.UTC(2020, 0);

async function download(name) {
  const response = await fetch(new URL(name, import.meta.url));
  if (!response.ok) throw new Error(`${name} is missing (HTTP ${response.status})`);
  return new Response(response.body.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
}

// Here and not with Python's tarfile: it is far quicker, and Python needs these files to start.
function untar(FS, buffer) {
  const bytes = new Uint8Array(buffer);
  const decoder = new TextDecoder();
  const folders = new Set();
  const field = (at, size) => decoder.decode(bytes.subarray(at, at + size)).split("\0", 1)[0];
  for (let at = 0; bytes[at]; ) {
    const prefix = field(at + 345, 155);
    const path = `${prefix && "/"}${prefix}/${field(at, 100)}`;
    const size = parseInt(field(at + 124, 12), 8);
    const folder = path.slice(0, path.lastIndexOf("/"));
    if (!folders.has(folder)) FS.mkdirTree(folder);
    folders.add(folder);
    at += TAR_BLOCK;
    FS.writeFile(path, bytes.subarray(at, at + size), { canOwn: true });
    FS.utime(path, WRITTEN, WRITTEN);
    at += Math.ceil(size / TAR_BLOCK) * TAR_BLOCK;
  }
}

/** `bytecode` is a promise of the tar that an earlier start has kept, if there is one. */
export async function startPython(bytecode) {
  const archives = Promise.all([...PACKS.map(download), bytecode]);
  const fsInit = async (FS) => (await archives).forEach((each) => each && untar(FS, each));
  const loading = loadPyodide({ fsInit, env: { PYTHONPATH: "/lib/python" } });
  const [pyodide] = await Promise.all([loading, archives, bridge.ready]);
  pyodide.registerJsModule("rota_bridge", { ...bridge });
  return pyodide;
}
