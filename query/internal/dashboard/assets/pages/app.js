// The list of apps, and one app: what it reads and writes, from where, how fast, and each call's latency.

import { Absent, askAbout, hasTag, hasZones, metric } from "../catalog.js";
import { finder, found, scopeFromURL, timePicker } from "../controls.js";
import { h } from "../dom.js";
import { panel, some } from "../panel.js";
import { quantile } from "../quantile.js";
import { MOST_SERIES, stepChart } from "../series.js";
import { label, table } from "../table.js";
import { stepFor } from "../time.js";
import { fitToTraffic, throughput, topPanel, trafficChoices, trafficTiles } from "../traffic.js";
import { amount, seconds, whole } from "../units.js";
import { filtersWith, param } from "../url.js";

/** @typedef {import("../traffic.js").Scope} Scope */

/** @returns {import("../main.js").Page} */
export function apps() {
  const scope = { ...scopeFromURL(param("find") ? "-24h" : "-1h"), match: found("app") };
  return {
    title: "Apps",
    controls: [finder("Find an app"), trafficChoices(), timePicker(scope)],
    panels: [
      throughput(scope, 60, ["app", "user"]),
      topPanel("By bytes moved", scope, 60, "app", { rows: 25, beside: ["user", "engine", "zone"].filter(hasTag) }),
    ],
  };
}

/** @returns {import("../main.js").Page} */
export function app() {
  if (!param("app")) return apps();
  const scope = { ...scopeFromURL("-1h"), where: filtersWith({ app: param("app") }) };
  const timed = Boolean(metric("fs.latency_seconds", "histogram"));
  const others = [hasZones() && ["Between zones", "link"], ["Hosts", "host"], hasTag("user") && ["Run by", "user"]].filter(Boolean);
  return {
    kind: "App",
    title: param("app"),
    controls: [trafficChoices(), timePicker(scope)],
    panels: [
      trafficTiles(scope),
      throughput(scope, 60, ["op", "dataset", "link"], fitToTraffic(scope)),
      topPanel("Reads", scope, 30, "path", { op: "read" }),
      topPanel("Writes", scope, 30, "path", { op: "write" }),
      panel({ title: "Calls", span: timed ? 30 : 60 }, () => calls(scope)),
      timed && panel({ title: "Latency", hint: "99th percentile", span: 30 }, () => latency(scope)),
      others.map(([title, tag]) => topPanel(title, scope, 60 / others.length, tag)),
    ],
  };
}

/** Joins three metrics, any of which may be absent. @param {Scope} scope */
function calls(scope) {
  const reasons = [];
  const [made, failed, timed] = [["sum", "fs.calls"], ["sum", "fs.errors"], ["quantiles", "fs.latency_seconds"]].map(([path, name]) => {
    try {
      return new Map(askAbout(path, { name, ...scope, by: "call" }).rows.map((row) => [row.tags.call, row]));
    } catch (thrown) {
      if (!(thrown instanceof Absent)) throw thrown;
      reasons.push(thrown.why);
    }
  });
  const names = new Set([made, failed, timed].flatMap((rows) => [...(rows?.keys() ?? [])]));
  const errors = (call) => failed && (failed.get(call)?.value ?? 0);
  return table([
    { title: "call", text: true, cell: (call) => label(call) },
    { title: "calls", cell: (call) => amount(made?.get(call)?.value, whole) },
    { title: "errors", cell: (call) => h(errors(call) > 0 ? "b.bad" : "span.faint", {}, amount(errors(call), whole)) },
    ...[["median", "0.5"], ["p90", "0.9"], ["p99", "0.99"]].map(([title, q]) => ({ title, minor: q === "0.9", cell: (call) => quantile(timed?.get(call), q, seconds) })),
  ], some([...names], reasons.length === 3 ? reasons.join(" ") : undefined), { key: (call) => call ?? "" });
}

/** @param {Scope} scope */
function latency(scope) {
  const answer = askAbout("quantiles", { name: "fs.latency_seconds", ...scope, by: "call", q: "0.99", step: stepFor(scope, 60), top: MOST_SERIES });
  return stepChart(answer, "latency", (tags) => ({ label: tags.call ?? "(none)" }), (row) => row?.quantiles["0.99"] ?? null, { unit: seconds, shape: "lines" });
}
