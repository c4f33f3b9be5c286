// Getting the service worker installed, and moving to a new version before the app starts.

const { serviceWorker } = navigator;
const USUAL_TAKEOVER = 1500;

function next(target, type) {
  return new Promise((resolve) => target.addEventListener(type, resolve, { once: true }));
}

/** Resolves if a newer version takes over, which drops the files of this page's version. */
export const replaced = serviceWorker?.controller
  ? next(serviceWorker, "controllerchange")
  : new Promise(() => {});

/** Ask a version that is waiting to take over. The browser may do so only later. */
export async function takeUpdate() {
  const waiting = serviceWorker?.controller && (await serviceWorker.getRegistration())?.waiting;
  if (!waiting) return;
  waiting.postMessage("take over");
  await new Promise((resolve) => setTimeout(resolve, USUAL_TAKEOVER));
}

/** Resolves to whether the app will start without a network. Only the first visit waits. */
export async function install(onProgress) {
  if (!serviceWorker) return false;
  if (serviceWorker.controller) return true;
  serviceWorker.onmessage = ({ data }) => onProgress(data);
  try {
    const controlled = next(serviceWorker, "controllerchange");
    const registration = await serviceWorker.register("service-worker.js");
    // A forced reload goes round a service worker that is already there.
    if (registration.active) return true;
    const worker = registration.installing ?? registration.waiting;
    while (!["activated", "redundant"].includes(worker.state)) await next(worker, "statechange");
    if (worker.state === "redundant") return false;
    await controlled;
    return true;
  } catch {
    return false;
  } finally {
    serviceWorker.onmessage = null;
  }
}

/** Download a newer version if the host has one. It is used from the next start. */
export async function lookForUpdate() {
  try {
    await (await serviceWorker?.getRegistration())?.update();
  } catch {
    // Offline. The next look will find it.
  }
}
