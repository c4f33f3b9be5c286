// Keeps one whole version of the site, so that the app starts without a network.
//
// A new version is downloaded beside the old one and takes over only when a starting page asks, or
// when no page is open. The device's data is in IndexedDB, which nothing here touches.

// { version, policy, files: { name: { hash, size, type, lazy } } }
const SITE = $site;

const ROOT = new URL("./", location).href;
const CACHE = `${ROOT}${SITE.version}/`;

async function otherVersions() {
  const ours = (name) => new URL("../", new URL(name, ROOT)).href === ROOT && name.startsWith(ROOT);
  return (await caches.keys()).filter((name) => ours(name) && name !== CACHE);
}

/** With our own headers, so that nothing depends on how the host is set up. */
async function labelled(response, { hash, type }) {
  const headers = { "Content-Type": type, "Content-Security-Policy": SITE.policy, ETag: hash };
  return new Response(await response.blob(), { headers });
}

/** The hash keeps out a half-uploaded site, another version's files and a network's sign-in page. */
async function download(name, file) {
  const response = await fetch(ROOT + name, { integrity: file.hash, cache: "no-cache" });
  return labelled(response, file);
}

async function keptByHash() {
  const kept = new Map();
  for (const name of await otherVersions()) {
    for (const response of await (await caches.open(name)).matchAll()) {
      kept.set(response.headers.get("ETag"), response);
    }
  }
  return kept;
}

async function install() {
  const [cache, kept] = await Promise.all([caches.open(CACHE), keptByHash()]);
  const files = Object.entries(SITE.files).filter(([, file]) => !file.lazy || kept.has(file.hash));
  const total = files.reduce((sum, [, file]) => sum + file.size, 0);
  let done = 0;
  const add = async ([name, file]) => {
    // An earlier try may have got this far.
    if (!(await cache.match(ROOT + name))) {
      const old = kept.get(file.hash)?.clone();
      await cache.put(ROOT + name, await (old ? labelled(old, file) : download(name, file)));
    }
    done += file.size;
    const pages = await clients.matchAll({ includeUncontrolled: true });
    for (const page of pages) page.postMessage(Math.floor((100 * done) / total));
  };
  await Promise.all(files.map(add));
}

async function activate() {
  await Promise.all((await otherVersions()).map((name) => caches.delete(name)));
  await clients.claim();
}

async function answer(name, event) {
  const kept = await caches.match(ROOT + name, { cacheName: CACHE });
  if (kept) return kept;
  try {
    const response = await download(name, SITE.files[name]);
    const copy = response.clone();
    event.waitUntil(caches.open(CACHE).then((cache) => cache.put(ROOT + name, copy)));
    return response;
  } catch (error) {
    // If the browser has emptied the cache and the host has moved on, start over from the host.
    if (event.request.mode === "navigate") return fetch(event.request);
    throw error;
  }
}

addEventListener("install", (event) => event.waitUntil(install()));
addEventListener("activate", (event) => event.waitUntil(activate()));
addEventListener("message", ({ data }) => data === "take over" && skipWaiting());
addEventListener("fetch", (event) => {
  const address = event.request.url.split(/[?#]/)[0];
  if (event.request.method !== "GET" || !address.startsWith(ROOT)) return;
  const name = address.slice(ROOT.length) || "index.html";
  if (Object.hasOwn(SITE.files, name)) event.respondWith(answer(name, event));
});
