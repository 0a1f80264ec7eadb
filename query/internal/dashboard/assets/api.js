// Every request to the server is made here.

import { h } from "./dom.js";
import { encode } from "./url.js";

/** @typedef {import("./url.js").Params} Params */

/** A request that was refused or got no answer. The message is for the screen. */
export class Failure extends Error {
  /** @param {string} message @param {number} status 0 without an answer */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

const BUSY_RETRIES = 3;

/** The cookie is hidden from scripts, so the server says when it was used. */
export const session = { signedIn: false };

const toSignIn = () => location.replace(`sign-in${location.search}`);

export async function signOut() {
  const response = await fetch("sign-out", { method: "POST" }).catch(() => null);
  if (response?.ok) toSignIn();
  else alert("The server does not answer, so you are still signed in.");
}

/** @param {string} path under v1/ @param {Params} params @param {AbortSignal} [signal] @returns {Promise<Response>} */
async function request(path, params, signal) {
  for (let attempt = 0; ; attempt++) {
    const response = await fetch(`v1/${path}${encode(params)}`, { signal, cache: "no-store" });
    if (response.ok) {
      session.signedIn = response.headers.has("Hicam-Session");
      return response;
    }
    // A proxy's own 401 is not one that our form could mend.
    if (response.status === 401 && response.headers.get("WWW-Authenticate")?.includes('realm="hicam"')) toSignIn();
    // A proxy's error page is not JSON.
    const { error } = await response.json().catch(() => ({}));
    if (response.status !== 429 || attempt === BUSY_RETRIES) throw new Failure(error ?? `The server answered ${response.status}.`, response.status);
    await new Promise((resume) => setTimeout(resume, 500 * 2 ** attempt));
  }
}

/**
 * Integers past 2^53 become bigints, where the browser shows a reviver the digits. Elsewhere they
 * stay rounded, and units.js says so.
 * @param {string} key @param {any} value @param {{source?: string}} [context]
 */
function revive(key, value, context) {
  // A tag may be named "constructor".
  if ((key === "tags" || key === "labels") && value instanceof Object && !Array.isArray(value)) return Object.setPrototypeOf(value, null);
  const rounded = typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source ?? "");
  return rounded && /^(value|total|count|both|.*bytes)$/.test(key) ? BigInt(context.source) : value;
}

/**
 * @param {string} path under v1/
 * @param {Params} params with `progress`, the answer comes as JSON lines
 * @param {{signal: AbortSignal, patience: number, onProgress: (fraction: number) => void}} options
 *   patience is how many milliseconds of silence to wait through
 * @returns {Promise<any>}
 */
export async function get(path, params, { signal, patience, onProgress }) {
  const silence = new AbortController();
  let timer;
  const heard = () => {
    clearTimeout(timer);
    timer = setTimeout(() => silence.abort(), patience);
  };
  try {
    heard();
    const response = await request(path, params, AbortSignal.any([signal, silence.signal]));
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let text = "";
    for (let chunk; !(chunk = await reader.read()).done; heard()) {
      text += chunk.value;
      for (let line; (line = /^(\{"progress":.*)\n/.exec(text)); text = text.slice(line[0].length)) onProgress(JSON.parse(line[1]).progress);
    }
    const answer = JSON.parse(text, revive);
    if (answer.error) throw new Failure(answer.error, response.status);
    return answer;
  } catch (error) {
    throw error instanceof Failure ? error : new Failure("The server does not answer.", 0);
  } finally {
    clearTimeout(timer);
  }
}

/** Saves an answer as CSV. @param {string} path @param {Params} params @param {string} fileName */
export async function download(path, params, fileName) {
  const response = await request(path, { ...params, format: "csv" });
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60e3);
}
