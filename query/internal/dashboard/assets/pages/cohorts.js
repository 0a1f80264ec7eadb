// The questions about a set that need a form: one member, and one cohort against another.

import { ask } from "../answers.js";
import { field, form } from "../controls.js";
import { h } from "../dom.js";
import { missingDays, note, panel } from "../panel.js";
import { bar, facts } from "../table.js";
import { addDays, clock, dayName, fromWall, fullDay, today, validDay } from "../time.js";
import { amount, percent, whole } from "../units.js";
import { param } from "../url.js";

/** People count the last day in, and the API does not. @param {string} first @param {string} last */
export const dayRange = (first, last) => ({ from: first, to: addDays(last, 1) });

/** @param {string} first @param {string} last */
export function dayRangeName(first, last) {
  const noon = (day) => fromWall(`${day}T12:00`), year = (day) => (first.slice(0, 4) === today().slice(0, 4) ? "" : `, ${day.slice(0, 4)}`);
  return first === last ? fullDay(noon(first)) : `${dayName(noon(first))}${year(first)} – ${dayName(noon(last))}${year(last)}`;
}

/**
 * @param {import("./users.js").Selection} selection @param {import("../catalog.js").Metric | undefined} set
 * @param {string} first @param {string} last
 */
export function lookUp(selection, set, first, last) {
  const member = param("member");
  const fields = form("member", (f) => f,
    h("input.wide", { name: "member", value: member, "aria-label": "Member", placeholder: set?.ids === "uuid" ? "A UUID" : "An id", spellcheck: "false", autocomplete: "off" }),
    h("button", {}, "Look up"));
  return panel({ title: "Was this one active?", span: 20, form: fields }, () => {
    if (!member) return note("Type an id to see whether it was active in the range, and when last.");
    const seen = (range) => ask("distinct/contains", { ...selection, member, ...range });
    const within = seen(dayRange(first, last)), ever = seen({ from: set?.first.slice(0, 10) }), lately = ever.contains && seen({ from: "-55m" });
    const lastSeen = lately.contains ? `${fullDay(lately.last_seen)}, ${clock(lately.last_seen)}` : ever.contains ? fullDay(ever.last_seen) : "on no day that is kept";
    return [
      h("div.figure", {}, within.contains ? h("span.good", {}, "Yes") : "No"),
      facts([["Member", h("bdi", {}, member)], ["Range", [dayRangeName(first, last), " ", missingDays(within)]], ["Last seen", lastSeen]]),
    ];
  });
}

/** By default, last week's members who came back this week, in weeks that end today. @param {import("./users.js").Selection} selection */
export function retention(selection) {
  const day = (name, back) => validDay(param(name)) || addDays(today(), -back);
  const days = { cohort_first: day("cohort_first", 13), cohort_last: day("cohort_last", 7), return_first: day("return_first", 6), return_last: day("return_last", 0) };
  const input = (title, name, meaning) => field(title, { type: "date", name, value: days[name], required: true, "aria-label": meaning });
  const fields = form("cohorts", (f) => f,
    h("span.pair", {}, input("Active", "cohort_first", "Active from"), input("to", "cohort_last", "Active to")),
    h("span.pair", {}, input("and again", "return_first", "And again from"), input("to", "return_last", "And again to")),
    h("button", {}, "Compare"));
  return panel({ title: "Retention", span: 40, form: fields }, () => {
    const second = dayRange(days.return_first, days.return_last);
    const answer = ask("distinct/overlap", { ...selection, ...dayRange(days.cohort_first, days.cohort_last), second_from: second.from, second_to: second.to, progress: "true" });
    const cohort = (c) => [missingDays(c), " ", amount(c.value, whole)];
    return [
      answer.share === null ? note("Nobody was active in the first range.") : bar(answer.share, h("div.figure", {}, amount(answer.share, percent), h("span.caption", {}, " came back"))),
      facts([["Cohort", cohort(answer.first)], ["Active later", cohort(answer.second)], ["In both", amount(answer.both, whole)]]),
    ];
  });
}
