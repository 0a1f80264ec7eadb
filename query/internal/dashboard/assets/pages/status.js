// This process, its feeds, and the reducers.

import { alertsPanel } from "../alerts.js";
import { ask } from "../answers.js";
import { note, panel, some } from "../panel.js";
import { facts, label, pill, table } from "../table.js";
import { ago, duration, moment } from "../time.js";
import { amount, bytes, whole } from "../units.js";

/** @returns {import("../main.js").Page} */
export function cluster() {
  const { reducer } = ask("status"), span = reducer ? 20 : 30;
  // Asked again inside each panel, which so learns the answer's age.
  const about = (title, width, draw) => panel({ title, span: width }, () => draw(ask("status")));
  return {
    title: "Status",
    panels: [
      about("This server", span, (s) => facts([
        ["Role", s.role],
        ["Version", s.version],
        ["Events come from", s.source === "kafka" ? "Kafka" : "its own reducer"],
        ["Window", period(s.window_ms)],
        ["Flush interval", period(s.flush_interval_ms)],
        ["Time zone", s.time_zone],
      ])),
      reducer && about("Its reducer, since it started", span, () => facts([
        ["State", reducer.ready ? pill("good", "ready") : pill("bad", "not ready", reducer.problem)],
        ...["Batches", "Points", "Duplicates", "Refused", "Events"].map((name) => [name, amount(reducer[name.toLowerCase()], whole)]),
        ["Outbox", amount(reducer.outbox_bytes, bytes)],
      ])),
      about("Live reducers", span, (s) => table([
        { title: "id", text: true, cell: (r) => label(r.id) },
        { title: "address", cell: (r) => r.address },
      ], some(s.reducers ?? [], "None is known."), { key: (r) => r.id })),
      about("Feeds", 60, (s) => [
        table([
          { title: "feed", text: true, cell: (f) => f.name },
          { title: "state", cell: (f) => (f.stalled ? pill("bad", "stalled") : f.as_of && !f.catching_up ? pill("good", "following") : pill("warn", "catching up")) },
          { title: "complete as of", cell: (f) => ago(f.as_of) },
          { title: "last event", minor: true, cell: (f) => (f.last_event ? ago(f.last_event) : "none since the start") },
          { title: "events", minor: true, cell: (f) => amount(f.events, whole) },
          { title: "gaps", cell: (f) => amount(f.gaps?.length ?? 0, whole) },
        ], s.feeds, { key: (f) => f.name }),
        s.feeds.map((f) => (f.gaps ?? []).map((gap) => note(pill("bad", "gap"), ` in ${f.name}, ${gap.from ? `from ${moment(gap.from)} ` : "up "}to ${moment(gap.to)}: ${gap.detail}`))),
        s.feeds.map((f) => (f.unknown ?? []).map((doubt) => note(pill("warn", "unknown"), ` in ${f.name}, from ${moment(doubt.from)} to ${moment(doubt.to)}: ${doubt.detail}`))),
        [...new Set(s.feeds.flatMap((f) => f.awaited ?? []))].map((reducer) => note(pill("warn", "awaited"), ` ${reducer}`)),
      ]),
      alertsPanel(true),
    ],
  };
}

/** @param {number} ms */
const period = (ms) => (ms % 1000 ? `${ms} ms` : ms % 60e3 ? `${ms / 1000} s` : ms % 3600e3 ? `${ms / 60e3} min` : duration(ms));
