// Starts the app: Flet's Flutter client in this page, and Python in a worker, side by side.
import * as cover from "./cover.js";
import { install, lookForUpdate, replaced, takeUpdate } from "./installation.js";

const VERSION = new URL("./", import.meta.url).href;
// Sites in different folders of one host are different devices.
const NAME = `rota ${new URL("../", VERSION).pathname}`;
const LIST = `${NAME} list`;
const INVITATION = `${NAME} invitation`;
// After this long in the background, a socket may be dead without the browser knowing.
const LONG_ABSENCE = 30_000;

const NO_HTTPS =
  "Rota needs HTTPS: without it, a browser can neither keep the app nor protect its keys. " +
  "Open it at an address that starts with https://.";
const IN_A_FRAME = "Rota does not run inside another page. Open it in a tab of its own.";
const TOO_OLD = "This browser is too old for Rota. Update it, or use another one.";
const NO_STORAGE = "This browser does not let Rota store anything. Allow this site to store data.";
const OTHER_TAB = "Rota is open in another tab or window. Close that one, and it starts here.";

function obstacle() {
  if (!isSecureContext) return NO_HTTPS;
  if (top !== self) return IN_A_FRAME;
  if (!(navigator.locks && self.DecompressionStream && self.WebAssembly?.Tag)) return TOO_OLD;
  try {
    localStorage.getItem(LIST);
  } catch {
    return NO_STORAGE;
  }
}

function showLastList() {
  try {
    cover.showList(JSON.parse(localStorage.getItem(LIST)) ?? []);
  } catch {
    // It is only a preview.
  }
}

function keepList(json) {
  try {
    localStorage.setItem(LIST, json);
  } catch {
    // Full storage is reported by the store, which needs it more.
  }
}

/** Two pages would each overwrite the other's edits. The lock is held until this page is gone. */
function becomeTheOnlyTab() {
  // On a reload, the page before this one may hold the lock for a moment longer.
  const explain = setTimeout(async () => {
    const { pending } = await navigator.locks.query();
    if (waiting && pending.some(({ name }) => name === NAME)) cover.stop(OTHER_TAB);
  }, 500);
  let waiting = true;
  return new Promise((resolve, reject) => {
    const hold = () => {
      waiting = false;
      clearTimeout(explain);
      resolve();
      return new Promise(() => {});
    };
    navigator.locks.request(NAME, hold).catch(reject);
  });
}

function fail(cause) {
  cover.stop(`Rota has stopped: ${cause}. Check the network, and load this page again.`);
}

async function startFlutter(worker, connected) {
  const base = `${VERSION}flutter/`;
  // What Flet's client expects of its page.
  self.flet = { pyodide: true, multiView: false, noCdn: true, routeUrlStrategy: "hash" };
  self.jsConnect = async (_app, _arguments, receive) => {
    worker.addEventListener("message", ({ data }) => data instanceof Uint8Array && receive(data));
    await connected;
  };
  self.jsSend = async (_app, packet) => worker.postMessage({ kind: "packet", value: packet });
  self.jsDisconnect = async () => {};
  await import(`${base}flutter.js`);
  const build = { compileTarget: "dart2js", renderer: "canvaskit", mainJsPath: "main.dart.js" };
  _flutter.buildConfig = { builds: [build] };
  await _flutter.loader.load({
    config: {
      entrypointBaseUrl: base,
      assetBase: base,
      canvasKitBaseUrl: `${base}canvaskit/`,
      canvasKitVariant: "full", // The one that suits every browser.
      fontFallbackBaseUrl: `${base}assets/fonts/`,
    },
  });
}

function reportCircumstances(tell) {
  let left = Date.now();
  addEventListener("online", () => tell("reconnect"));
  addEventListener("offline", () => tell("reconnect"));
  document.addEventListener("visibilitychange", () => {
    if (document.hidden) return void (left = Date.now());
    tell(Date.now() - left > LONG_ABSENCE ? "reconnect" : "hurry");
    lookForUpdate();
  });
}

async function start() {
  const invitation = self.invitation ?? sessionStorage.getItem(INVITATION);
  delete self.invitation;
  sessionStorage.removeItem(INVITATION);
  let running = false;
  // An app that is running has its code already, and may have text in a form.
  replaced.then(() => {
    if (running) return;
    if (invitation) sessionStorage.setItem(INVITATION, invitation);
    location.reload();
  });
  showLastList();
  await becomeTheOnlyTab();
  cover.say("Starting…");
  await takeUpdate();
  const installed = await install((percent) => cover.say(`Downloading the app, once… ${percent}%`));
  cover.say("Starting…");

  const worker = new Worker(`${VERSION}worker.js`, { type: "module" });
  const tell = (kind, value) => worker.postMessage({ kind, value });
  let connect;
  const connected = new Promise((resolve) => (connect = resolve));
  const warn = (event) => event.preventDefault();
  const handlers = {
    connected: connect,
    refused: cover.stop,
    failed: fail,
    ready() {
      running = true;
      // Two frames, so that Flutter has drawn what it was just sent.
      requestAnimationFrame(() => requestAnimationFrame(cover.lift));
      if (installed) lookForUpdate();
    },
    list: keepList,
    async persist() {
      tell("persistent", Boolean(await navigator.storage.persist?.()));
    },
    unsaved: (so) => (so ? addEventListener : removeEventListener)("beforeunload", warn),
  };
  worker.onerror = (event) => fail(event.message ?? "a part of it did not load");
  worker.onmessage = ({ data }) => handlers[data.kind]?.(data.value);
  tell("start", {
    name: NAME,
    address: new URL("../", VERSION).href,
    invitation,
    installed,
    was_paired: localStorage.getItem(LIST) !== null,
    zone: Intl.DateTimeFormat().resolvedOptions().timeZone,
    agent: navigator.userAgent,
  });
  reportCircumstances(tell);
  await startFlutter(worker, connected);
}

// Safari brings a Flutter page back from its history frozen.
addEventListener("pageshow", (event) => event.persisted && location.reload());
// Flutter adds its script to the page, and does not report it if that fails to load.
const missing = ({ target }) => target.src?.startsWith(VERSION) && fail("a part of it did not load");
addEventListener("error", missing, { capture: true });

const reason = obstacle();
if (reason) cover.stop(reason);
else start().catch((error) => fail(error.message));
