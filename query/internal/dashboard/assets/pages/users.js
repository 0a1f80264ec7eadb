// Distinct members of a set: by period, over any days, and by tag.

import { ask } from "../answers.js";
import { metrics, usableTags } from "../catalog.js";
import { timeChart } from "../chart.js";
import { choices, dropDown, field, form, links, select } from "../controls.js";
import { h } from "../dom.js";
import { missingDays, note, panel, some, tile } from "../panel.js";
import { colored } from "../series.js";
import { bar, label, table } from "../table.js";
import { DAY, addDays, addMonths, date, dayName, fromWall, fullDay, now, today, validDay } from "../time.js";
import { amount, count, percent, share, whole } from "../units.js";
import { filters, here, narrowed, param, picked } from "../url.js";
import { dayRange, dayRangeName, lookUp, retention } from "./cohorts.js";

/** @typedef {{name: string, ids: string, where: string[]}} Selection */

const periods = [["day", "Today"], ["week", "This week"], ["month", "This month"], ["quarter", "This quarter"]];
const presets = ["7", "30", "90", "365"];
const MOST_SLICES = 10;

/** @returns {import("../main.js").Page} */
export function users() {
  const sets = metrics().filter((m) => m.kind === "set"), wall = Boolean(param("wall"));
  const wanted = param("set") || (sets.find((m) => m.name === "active_users") ?? sets[0]).name;
  const set = sets.find((m) => m.name === wanted && (!param("ids") || m.ids === param("ids")));
  // A name that is not there is still asked about, so that the server says so.
  const selection = { name: wanted, ids: set?.ids ?? param("ids"), where: filters() }, tags = set ? usableTags(set) : [];
  const days = validDay(param("first")) ? "" : picked("days", ["30", ...presets]);
  const last = validDay(param("last")) || today(), first = days ? addDays(last, 1 - days) : param("first");
  const range = dayRange(first, last), each = picked("each", ["day", "week", "month"]);
  const counted = (params) => ask("distinct", { ...selection, ...params, progress: "true" });
  const figure = (title, params, caption) => tile(title, wall ? 12 : 10, () => {
    const answer = counted(params), missing = missingDays(answer);
    return [amount(answer.rows[0]?.value ?? 0, whole), [caption(answer), missing && h("div", {}, missing)]];
  });

  const sharesName = (m) => sets.some((other) => other !== m && other.name === m.name);
  const setPicker = sets.length > 1 && select("Set", String(sets.indexOf(set)), sets.map((m, i) => [String(i), sharesName(m) ? `${m.name} (${m.ids})` : m.name]),
    (i) => ({ set: sets[i].name, ids: sharesName(sets[i]) && sets[i].ids, where: "", by: "", member: "" }));
  return {
    title: wanted === "active_users" ? "Active users" : wanted,
    controls: [!wall && [setPicker, dayPicker(days, first, last)], h("a.button", { href: here({ wall: !wall && "1" }) }, wall ? "Leave wall mode" : "Wall mode")],
    panels: [
      figure("Online now", { from: "-5m" }, () => "in the last 5 minutes"),
      periods.map(([period, title]) => figure(title, { period }, (a) => (period === "day" ? fullDay(a.from) : `since ${dayName(a.from)}`))),
      !wall && figure("In the range", range, () => dayRangeName(first, last)),
      panel({
        key: "history", title: `Each ${each}`, span: tags.length ? 40 : 60,
        controls: choices("Period", "each", each, [["day", "Days"], ["week", "Weeks"], ["month", "Months"]]),
      }, () => history(counted({ ...range, each }), each)),
      tags.length > 0 && slices(tags, range, counted),
      !wall && [retention(selection), lookUp(selection, set, first, last)],
    ],
  };
}

/** @param {string} days a preset, or "" @param {string} first @param {string} last */
function dayPicker(days, first, last) {
  const custom = !days || Boolean(param("last"));
  return [
    links("Days", presets.map((n) => ({ text: `${n}d`, href: here({ days: n, first: "", last: "" }), current: !custom && n === days }))),
    dropDown(custom ? dayRangeName(first, last) : "Custom", custom, form("range", (f) => ({ ...f, days: "" }),
      field("First day", { type: "date", name: "first", value: first, required: true }),
      field("Last day", { type: "date", name: "last", value: last, required: true }), h("button", {}, "Apply"))),
  ];
}

/** @param {any} answer with a row for each period @param {string} each */
function history(answer, each) {
  const next = (day) => (each === "month" ? addMonths(day, 1) : addDays(day, each === "week" ? 7 : 1));
  // By the rows' own dates: after a change of time zone, the answer's range may start on the day before.
  const days = some(answer.rows).map((row) => date(row.time)), edges = [...days, next(days.at(-1))].map(fromWall);
  const values = answer.rows.map((row, i) => (each === "day" && answer.days_without_data.includes(days[i]) ? null : Number(row.value)));
  const ends = (from, to) => [date(from + DAY / 2), date(to - DAY / 2)];
  const exactness = answer.collision_odds > 0 ? `${percent(answer.collision_odds)} chance of a hash collision` : "exact";
  return timeChart({
    edges, series: colored("history", [{ label: "distinct members", values }]), unit: whole, axisUnit: count, shape: "bars", gaps: answer.gaps, fillingFrom: now(),
    when: (from, to) => dayRangeName(...ends(from, to)),
    zoom: (from, to) => here({ first: ends(from, to)[0], last: ends(from, to)[1], days: "" }),
  }, [missingDays(answer), h("span", {}, `${answer.ids} ids, ${exactness}`)]);
}

/** @param {string[]} tags @param {{from: string, to: string}} range @param {(params: object) => any} counted */
function slices(tags, range, counted) {
  const by = picked("by", tags), over = picked("over", [...periods.map(([period]) => period), "range"]);
  const controls = [
    tags.length > 1 && select("Tag", by, tags.map((tag) => [tag, tag]), (tag) => ({ by: tag })),
    select("Over", over, [...periods, ["range", "The range"]], (value) => ({ over: value })),
  ];
  const hint = param("wall") && (periods.find(([period]) => period === over)?.[1].toLowerCase() ?? "in the range");
  return panel({ key: "slices", title: `By ${by}`, span: 20, hint, controls }, () => {
    const expanded = param("more") === "slices", top = expanded ? 200 : MOST_SLICES;
    const rows = some(counted({ ...(over === "range" ? range : { period: over }), by, top: top + 1 }).rows);
    return [
      table([
        { title: by, text: true, cell: (r) => bar(share(r.value, rows[0].value), label(r.tags[by], narrowed({ [by]: r.tags[by] }))) },
        { title: "members", cell: (r) => amount(r.value, whole) },
      ], rows.slice(0, top), { key: (r) => r.tags[by] ?? "" }),
      note("One member can be in several rows.", rows.length > top && [` These are the largest ${top}. `, !expanded && h("a", { href: here({ more: "slices" }) }, "show more")]),
    ];
  });
}
