// Times, always in the server's zone, so that a day on screen is the day that was counted.

export const MINUTE = 60e3, HOUR = 60 * MINUTE, DAY = 24 * HOUR;

let timeZone = "UTC", origin = performance.timeOrigin, formats = new Map();

/** @param {{time_zone: string, now: string}} status @param {number} receivedAt by performance.now */
export function setClock(status, receivedAt) {
  if (status.time_zone !== timeZone) formats = new Map();
  timeZone = status.time_zone;
  origin = Date.parse(status.now) - receivedAt;
}

/** The server's time: a wall screen's own clock may be anything. */
export const now = () => origin + performance.now();

/** @param {string} locale @param {Intl.DateTimeFormatOptions} options */
function formatter(locale, options) {
  return (/** @type {number | string} */ time) => {
    if (!formats.has(options)) formats.set(options, new Intl.DateTimeFormat(locale, { ...options, timeZone, hourCycle: "h23" }));
    return formats.get(options).format(new Date(time));
  };
}

export const clock = formatter("en", { hour: "2-digit", minute: "2-digit" });
const preciseClock = formatter("en", { hour: "2-digit", minute: "2-digit", second: "2-digit" });
export const dayName = formatter("en", { month: "short", day: "numeric" });
export const fullDay = formatter("en", { weekday: "short", year: "numeric", month: "short", day: "numeric" });
export const moment = formatter("en", { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
/** As 2026-12-25, which is how Swedish writes it. */
export const date = formatter("sv", { dateStyle: "short" });
const wallTime = formatter("sv", { dateStyle: "short", timeStyle: "medium" });

/** @param {number} time @returns {number} how far the zone is ahead of UTC then */
export const offset = (time) => Date.parse(`${wallTime(time).replace(" ", "T")}Z`) - Math.floor(time / 1000) * 1000;

/** @param {number} time @returns {string} as a datetime-local input has it */
export const toWall = (time) => wallTime(time).replace(" ", "T").slice(0, 16);

/** @param {number} time @returns {string} RFC 3339 */
export const stamp = (time) => new Date(time).toISOString().replace(".000", "");

/** @param {string} text a date, or a date and time, on the zone's clocks @returns {number} */
export function fromWall(text) {
  const wall = Date.parse(text.includes("T") ? `${text}Z` : text);
  return wall - offset(wall - offset(wall));
}

export const today = () => date(now());

/** @param {string} text @returns {string} the same if it is a day such as 2026-12-25, or else "" */
export const validDay = (text) => (/^\d{4}-\d\d-\d\d$/.test(text) && Date.parse(text) >= 0 ? text : "");

/** @param {number} from @param {number} to */
export function stretch(from, to) {
  const time = to - from < HOUR && (from % MINUTE || to % MINUTE) ? preciseClock : clock;
  return `${dayName(from)}, ${time(from)} – ${date(from) === date(to) ? "" : `${dayName(to)}, `}${time(to)}`;
}

/** Calendar arithmetic, which no change of the clocks can upset. @param {string} day as 2026-12-25 @param {number} n */
export const addDays = (day, n) => new Date(Date.parse(day) + n * DAY).toISOString().slice(0, 10);

/** @param {string} day @param {number} n @returns {string} the first day of the month that is n after day's */
export function addMonths(day, n) {
  const [year, month] = day.split("-").map(Number);
  return new Date(Date.UTC(year, month - 1 + n)).toISOString().slice(0, 10);
}

/** @param {number} ms */
export function duration(ms) {
  if (ms < MINUTE) return `${Math.max(0, Math.round(ms / 1000))} s`;
  if (ms < HOUR) return `${Math.round(ms / MINUTE)} min`;
  return ms < 2 * DAY ? `${Math.round(ms / HOUR)} h` : `${Math.round(ms / DAY)} days`;
}

/** @param {string | null | undefined} time */
export function ago(time) {
  if (!time) return "never";
  return now() - Date.parse(time) < 1000 ? "just now" : `${duration(now() - Date.parse(time))} ago`;
}

const lengths = { s: 1000, m: MINUTE, h: HOUR, d: DAY, w: 7 * DAY, y: 365 * DAY };

/** @param {string} text such as 1h30m @returns {number} milliseconds, or 0 for anything else */
function lengthOf(text) {
  return /^(\d+[smhdwy])+$/.test(text) ? [...text.matchAll(/(\d+)(\D)/g)].reduce((sum, [, n, unit]) => sum + n * lengths[unit], 0) : 0;
}

/**
 * Roughly when a time in the URL is, in order to choose a step. The server has the last word.
 * @param {string} text @returns {number} NaN for what only the server can read
 */
export function roughly(text) {
  if (!text || text === "now") return now();
  if (validDay(text)) return fromWall(text);
  if (!/^(now)?-/.test(text)) return Date.parse(text);
  return now() - (lengthOf(text.replace(/^(now)?-/, "")) || NaN);
}

/**
 * Steps count from a range's start, so one that moves with the clock would regroup the windows at
 * each refresh. This moves it back to a round time.
 * @template {{from?: string, step?: string}} P @param {P} params @returns {P}
 */
export function steadied(params) {
  const from = /^(now)?-/.test(params.from) && roughly(params.from), step = Math.min(DAY, lengthOf(params.step ?? ""));
  if (!step || !(from > 0)) return params;
  const wall = Math.floor((from + offset(from)) / step) * step;
  return { ...params, from: stamp(wall - offset(wall - offset(from))) };
}

/** @param {{from: string, to: string}} range @param {number} most @returns {string} a round step that cuts a range into no more than `most` parts */
export function stepFor({ from, to }, most) {
  const least = Math.round((roughly(to) - roughly(from)) / 1000) * 1000 / most || HOUR;
  if (least <= 10e3) return "10s";
  const minutes = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720].find((m) => m * MINUTE >= least);
  return minutes ? `${minutes}m` : `${24 * Math.ceil(least / DAY)}h`;
}
