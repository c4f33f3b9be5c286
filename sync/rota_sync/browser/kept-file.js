// One file of Emscripten's in-memory file system, kept in IndexedDB a block at a time.
//
// Emscripten's own IDBFS rewrites the whole file at each save, skips a file that changed twice in
// one tick of the clock, and does not ask the browser to wait for the disk.

const BLOCK = 32 * 1024;
const STORE = "blocks";
const HEADER = "header"; // { size, writer }, beside the blocks, whose keys are their numbers.

function result(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

// Python would wait for ever on a promise that is rejected with an error that has no stack, such
// as IndexedDB's. So a failure is a result: the error's name.
const failure = (work) => work.then(() => "", (error) => error?.name || "UnknownError");

export class KeptFile {
  #name;
  #database = null;
  #node;
  #changed = new Set();
  #foundWriter;
  #writer = crypto.randomUUID();

  constructor(name) {
    this.#name = name;
  }

  /** Create `path` with what was last saved, and watch it for writes. */
  load(FS, path) {
    return failure(this.#load(FS, path));
  }

  /** Store what has changed, all or nothing. Wait for one call to end before the next. */
  save() {
    return failure(this.#save());
  }

  async #load(FS, path) {
    const store = (await this.#open()).transaction(STORE).objectStore(STORE);
    const requests = [store.get(HEADER), store.getAll(IDBKeyRange.bound(0, Infinity))];
    const [header, blocks] = await Promise.all(requests.map(result));
    const content = new Uint8Array(header?.size ?? 0);
    if (blocks.length !== Math.ceil(content.length / BLOCK)) {
      throw new DOMException("Blocks are missing.", "DataError");
    }
    blocks.forEach((block, number) => content.set(block, number * BLOCK));
    this.#foundWriter = header?.writer;
    FS.writeFile(path, content, { canOwn: true });
    this.#watch(FS.lookupPath(path).node);
  }

  async #save() {
    if (!this.#changed.size) return;
    let taken = [];
    try {
      const transaction = (await this.#open()).transaction(STORE, "readwrite", {
        durability: "strict",
      });
      const ended = new Promise((resolve) => {
        transaction.oncomplete = () => resolve(null);
        transaction.onabort = () => resolve(transaction.error ?? new DOMException("", "AbortError"));
      });
      const store = transaction.objectStore(STORE);
      const writer = (await result(store.get(HEADER)))?.writer;
      // Changed blocks make sense only on top of the others that this page knows.
      if (writer !== this.#foundWriter && writer !== this.#writer) {
        throw new DOMException("The stored file was erased or replaced.", "NotFoundError");
      }
      taken = [...this.#changed];
      this.#changed.clear();
      this.#put(store, taken);
      const refusal = await ended;
      if (refusal) throw refusal;
      this.#foundWriter = this.#writer;
    } catch (error) {
      taken.forEach((number) => this.#changed.add(number));
      // Browsers drop the connections of pages that have slept, so the next try opens a new one.
      this.#close();
      throw error;
    }
  }

  #put(store, numbers) {
    const { contents, usedBytes: size } = this.#node;
    try {
      for (const number of numbers) {
        const start = number * BLOCK;
        if (start < size) store.put(contents.slice(start, Math.min(start + BLOCK, size)), number);
      }
      store.delete(IDBKeyRange.bound(Math.ceil(size / BLOCK), Infinity));
      store.put({ size, writer: this.#writer }, HEADER);
    } catch (error) {
      store.transaction.abort();
      throw error;
    }
  }

  #watch(node) {
    const { stream_ops, node_ops } = node;
    const mark = (from, to) => {
      for (let at = Math.floor(from / BLOCK); at * BLOCK <= to; at++) this.#changed.add(at);
    };
    node.stream_ops = {
      ...stream_ops,
      write(stream, buffer, offset, length, position, canOwn) {
        mark(Math.min(position, node.usedBytes), position + length - 1);
        return stream_ops.write(stream, buffer, offset, length, position, canOwn);
      },
    };
    node.node_ops = {
      ...node_ops,
      setattr(target, attributes) {
        const { size } = attributes;
        if (size !== undefined) mark(Math.min(size, node.usedBytes), size);
        return node_ops.setattr(target, attributes);
      },
    };
    this.#node = node;
  }

  async #open() {
    if (!this.#database) {
      const request = indexedDB.open(this.#name, 1);
      request.onupgradeneeded = () => request.result.createObjectStore(STORE);
      this.#database = await result(request);
      this.#database.onclose = this.#database.onversionchange = () => this.#close();
    }
    return this.#database;
  }

  #close() {
    this.#database?.close();
    this.#database = null;
  }
}
