// The list of metrics, and any one counter, gauge or histogram.

import { Absent, askAbout, metrics, usableTags } from "../catalog.js";
import { finder, scopeFromURL, select, timePicker } from "../controls.js";
import { h } from "../dom.js";
import { note, panel, some } from "../panel.js";
import { quantile } from "../quantile.js";
import { MOST_SERIES, counterChart, stepChart } from "../series.js";
import { label, table } from "../table.js";
import { ago, date, stepFor } from "../time.js";
import { amount, byteRate, bytes, count, countRate, seconds, whole } from "../units.js";
import { narrowed, pageLink, param, picked } from "../url.js";

const MOST_METRICS = 200, MOST_ROWS = 50;

/** @returns {import("../main.js").Page} */
export function metricList() {
  const rows = metrics().filter((m) => m.name.toLowerCase().includes(param("find").toLowerCase()));
  const href = (m) => (m.kind === "set" ? pageLink("users", { set: m.name, ids: m.ids }) : pageLink("metric", { name: m.name, kind: m.kind }));
  return {
    title: "Metrics",
    controls: finder("Find a metric"),
    panels: panel({ title: "Everything that has data", span: 60 }, () => [
      table([
        { title: "name", text: true, cell: (m) => label(m.name, href(m)) },
        { title: "tags", text: true, minor: true, cell: (m) => h("span.faint", {}, label(m.tags.join(", "))) },
        { title: "kind", cell: (m) => (m.ids ? `set of ${m.ids}` : m.kind) },
        { title: "since", minor: true, cell: (m) => date(m.first) },
        { title: "latest", cell: (m) => (m.kind === "set" ? date(Date.parse(m.last) - 1) : ago(m.last)) },
      ], some(rows, "No name contains that.").slice(0, MOST_METRICS), { key: (m) => `${m.name} ${m.ids ?? m.kind}` }),
      rows.length > MOST_METRICS && note(`${rows.length - MOST_METRICS} more; find them by name.`),
    ]),
  };
}

/** @returns {import("../main.js").Page} */
export function oneMetric() {
  const metric = metrics().find((m) => m.name === param("name") && m.kind !== "set" && (!param("kind") || m.kind === param("kind")));
  if (!metric) throw new Absent(`There is no metric “${param("name")}”.`);
  const tags = usableTags(metric), by = picked("by", ["", ...tags]), scope = scopeFromURL("-1h"), params = { name: metric.name, ...scope, by };
  // A name is all that tells a unit.
  const unit = /[._]bytes($|_by_)/.test(metric.name) ? bytes : /[._]seconds$/.test(metric.name) ? seconds : count;
  const naming = (t) => (by ? { label: t[by] ?? "(none)", href: narrowed({ [by]: t[by] }) } : { label: "all" });
  const lines = (path, value) => stepChart(askAbout(path, { ...params, step: stepFor(scope, 120), top: MOST_SERIES }), "metric", naming, value, { unit, shape: "lines" });
  const column = (title, key, u) => ({ title, cell: (row) => amount(row[key], u) });
  const rate = unit === bytes ? byteRate : countRate;
  const { path, title, chart, columns } = {
    counter: {
      path: "sum", title: "Rate", chart: () => counterChart(params, naming, { unit: rate }),
      columns: [column("total", "value", unit === bytes ? bytes : whole), column("rate", "per_second", rate)],
    },
    gauge: {
      path: "gauge", title: "Mean of the senders' readings", chart: () => lines("gauge", (row) => row?.mean ?? null),
      columns: [column("readings", "count", whole), column("least", "min", unit), column("mean", "mean", unit), column("most", "max", unit)],
    },
    histogram: {
      path: "quantiles", title: "99th percentile", chart: () => lines("quantiles", (row) => row?.quantiles["0.99"] ?? null),
      columns: [column("observations", "count", whole), ...[["median", "0.5"], ["p90", "0.9"], ["p99", "0.99"]].map(([name, q]) => ({ title: name, cell: (row) => quantile(row, q, unit) }))],
    },
  }[metric.kind];
  return {
    kind: "Metric",
    title: metric.name,
    controls: [select("By", by, [["", "nothing"], ...tags.map((tag) => [tag, tag])], (tag) => ({ by: tag })), timePicker(scope)],
    panels: [
      panel({ title, span: 60 }, chart),
      panel({ title: "Over the range", span: 60 }, () => {
        const rows = some(askAbout(path, { ...params, top: MOST_ROWS + 1 }).rows);
        const name = { title: by || "series", text: true, cell: (row) => label(naming(row.tags).label, naming(row.tags).href) };
        return [table([name, ...columns], rows.slice(0, MOST_ROWS), { key: (row) => naming(row.tags).label }), rows.length > MOST_ROWS && note(`These are the largest ${MOST_ROWS}.`)];
      }),
    ],
  };
}
