// Getting the service worker installed, and moving to a new version before the app starts.

const { serviceWorker } = navigator;

function next(target, type) {
  return new Promise((resolve) => target.addEventListener(type, resolve, { once: true }));
}

let replaced = false;
if (serviceWorker?.controller) next(serviceWorker, "controllerchange").then(() => (replaced = true));

/** Whether this page must be loaded again, because a newer version has taken over. */
export async function superseded() {
  if (!serviceWorker?.controller) return false;
  const waiting = (await serviceWorker.getRegistration())?.waiting;
  if (waiting && !replaced) {
    const switched = next(serviceWorker, "controllerchange");
    waiting.postMessage("take over");
    // A browser may put that off, and the old version is still whole until then.
    await Promise.race([switched, new Promise((resolve) => setTimeout(resolve, 10_000))]);
  }
  return replaced;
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
