// What the browser's ports need from JavaScript: two libraries and a file. No rules live here.
import startAutomerge from "@automerge/automerge/dist/mjs/wasm_bindgen_output/web/automerge_wasm.js";
import { ed25519 } from "@noble/curves/ed25519.js";
import { bytesToHex, bytesToNumberLE, equalBytes } from "@noble/curves/utils.js";
import { sha512 } from "@noble/hashes/sha2.js";

export * as automerge from "@automerge/automerge/dist/mjs/wasm_bindgen_output/web/automerge_wasm.js";
export { chacha20poly1305 } from "@noble/ciphers/chacha.js";
export { ed25519, x25519 } from "@noble/curves/ed25519.js";
export { KeptFile } from "./kept-file.js";

/** Await this before using `automerge`. */
export const ready = startAutomerge();

const { Point } = ed25519;
const SIGNERS_KEPT = 32;
const USES_BEFORE_TABLE = 16;
const signers = new Map();

function signer(publicKey) {
  const name = bytesToHex(publicKey);
  if (!signers.has(name)) {
    if (signers.size >= SIGNERS_KEPT) signers.clear();
    signers.set(name, { point: Point.fromBytes(publicKey, true), uses: 0 });
  }
  const found = signers.get(name);
  if (++found.uses === USES_BEFORE_TABLE) found.point.precompute(8);
  return found.point;
}

/**
 * RFC 8032's check without the cofactor, as OpenSSL makes it on computers. noble's own `verify`
 * accepts a few signatures that OpenSSL refuses, and devices must agree on what is valid. It also
 * cannot keep a table for a key that has signed a year of runs. Throws on malformed input.
 */
export function verify(publicKey, message, signature) {
  if (signature.length !== 64) return false;
  const r = signature.subarray(0, 32);
  const s = bytesToNumberLE(signature.subarray(32));
  if (s >= Point.Fn.ORDER) return false;
  const digest = sha512.create().update(r).update(publicKey).update(message).digest();
  const k = bytesToNumberLE(digest) % Point.Fn.ORDER;
  const expected = Point.BASE.multiplyUnsafe(s).subtract(signer(publicKey).multiplyUnsafe(k));
  return equalBytes(expected.toBytes(), r);
}
