// The latest answer to each question on screen. A page is a plain function of the URL
// and of these, and is drawn again whenever one arrives. A question is in flight at most
// once, however many panels ask it, and is dropped as soon as none does.

import { get } from "./api.js";
import { steadied } from "./time.js";
import { encode } from "./url.js";

/**
 * @typedef {import("./url.js").Params} Params
 * @typedef {(answer: any, get: (path: string, params: Params) => Promise<any>) => Promise<any>} FollowUp
 *
 * @typedef {object} Question
 * @property {string} path
 * @property {Params} params
 * @property {FollowUp} [followUp]
 * @property {boolean} wanted by the drawing under way
 * @property {boolean} due
 * @property {AbortController} [flight]
 * @property {any} [answer] outlives a failure to refresh it
 * @property {number} [answeredAt] by performance.now, as is restUntil
 * @property {number} [restUntil]
 * @property {Error} [error]
 * @property {number} [progress]
 */

/** Thrown by ask until the first answer comes. */
export class Waiting {
  /** @param {number} [progress] */
  constructor(progress) {
    this.progress = progress;
  }
}

/** Raises "change" when there is something new to draw. */
export const news = new EventTarget();

// Leaves room for the status among a browser's six connections, and for other people at the server.
const AT_ONCE = 3;
// A slow question rests for this many times its duration, so an open tab cannot keep the server busy.
const REST = 5;

/** @type {Map<string, Question>} */
const questions = new Map();
/** @type {Question[]} */
let asked = [];

/**
 * @param {string} path under v1/ @param {Params} [params]
 * @param {FollowUp} [followUp] completes each answer with further requests
 * @returns {any} the latest answer; without one, throws Waiting or the failure
 */
export function ask(path, params = {}, followUp) {
  const key = `${path}${encode(params)} ${followUp?.name}`;
  if (!questions.has(key)) questions.set(key, { path, params, followUp, due: true });
  const question = questions.get(key);
  question.wanted = true;
  asked.push(question);
  if (question.answer) return question.answer;
  throw question.error ?? new Waiting(question.progress);
}

/**
 * Runs a drawing, and tells what it asked and what it threw.
 * @template T @param {() => T} draw @returns {{content?: T, thrown?: unknown, asked: Question[]}}
 */
export function watch(draw) {
  const start = asked.length;
  try {
    return { content: draw(), asked: asked.slice(start) };
  } catch (thrown) {
    return { thrown, asked: asked.slice(start) };
  }
}

/** Ends a drawing of the whole screen: drops what it did not ask, and sends what is new. */
export function settle() {
  asked = [];
  for (const [key, question] of questions) {
    if (!question.wanted) {
      question.flight?.abort();
      questions.delete(key);
    }
    question.wanted = false;
  }
  send();
}

/** Asks again whatever is neither in flight nor resting. @param {boolean} paused whether to ask only for the status */
export function refresh(paused) {
  for (const q of questions.values()) q.due ||= !q.flight && (q.path === "status" || (!paused && performance.now() >= q.restUntil));
  send();
}

function send() {
  // The longest unanswered go first, or a slow server would never get to the bottom of the page.
  const all = [...questions.values()].sort((a, b) => (a.restUntil ?? 0) - (b.restUntil ?? 0));
  let room = AT_ONCE - all.filter((q) => q.flight && q.path !== "status").length;
  for (const q of all) if (q.due && (q.path === "status" || room-- > 0)) fetchAnswer(q);
}

/** @param {Question} q */
async function fetchAnswer(q) {
  const started = performance.now(), changed = () => news.dispatchEvent(new Event("change"));
  Object.assign(q, { due: false, flight: new AbortController() });
  const options = {
    signal: q.flight.signal,
    patience: q.path === "status" ? 10e3 : 120e3,
    onProgress: (fraction) => {
      q.progress = fraction;
      changed();
    },
  };
  try {
    let answer = await get(q.path, steadied(q.params), options);
    if (q.followUp) answer = await q.followUp(answer, (path, params) => get(path, params, options));
    Object.assign(q, { answer, answeredAt: performance.now(), error: undefined });
  } catch (error) {
    q.error = error;
  }
  // An outage says nothing about what the question costs.
  const rest = q.error?.status === 0 ? 0 : REST * (performance.now() - started);
  Object.assign(q, { flight: undefined, progress: undefined, restUntil: performance.now() + rest });
  changed();
  send();
}

/** @param {Question} q @returns {number} how many milliseconds old its figures are */
export const age = (q) => (q.answer ? performance.now() - q.answeredAt + 1000 * (q.answer.age_seconds ?? 0) : 0);
