// Who pays what for bytes between zones, month by month.

import { ask } from "../answers.js";
import { download } from "../api.js";
import { hasTag, hasZones } from "../catalog.js";
import { choices, links } from "../controls.js";
import { h } from "../dom.js";
import { missingDays, note, panel, some, tile } from "../panel.js";
import { counterChart } from "../series.js";
import { bar, label, pair, pill, table } from "../table.js";
import { addMonths, fullDay, stamp, today, validDay } from "../time.js";
import { NO_ZONES } from "../traffic.js";
import { amount, bytes, decimalBytes, money, share, total, totalMoney } from "../units.js";
import { filters, filtersWith, here, narrowed, pageLink, param, picked } from "../url.js";

const MOST_PAYERS = 50;
const monthNames = new Intl.DateTimeFormat("en", { month: "short", year: "numeric", timeZone: "UTC" });

/** Bytes are shown as they are priced, so that a reader can check the product. @param {{unit: string}} report */
const sizeUnit = (report) => (report.unit.includes("i") ? bytes : decimalBytes);
/** @param {{status: string, bytes: number}[]} lines @param {string} status */
const bytesThatAre = (lines, status) => total(lines.filter((line) => line.status === status).map((line) => line.bytes));

/** @returns {import("../main.js").Page} */
export function egress() {
  const current = addMonths(today(), 0), first = validDay(`${param("month")}-01`) || current, month = first.slice(0, 7);
  const tags = ["user", "owner", "app", "dataset"].filter(hasTag), by = picked("by", tags);
  if (!hasZones() || !by) {
    return { title: "Egress", panels: panel({ title: "Nothing to bill yet", span: 60 }, () => note(by ? NO_ZONES : "fs.bytes has no tag that names a payer, such as user or app.")) };
  }
  const question = { month, by, where: filters() }, report = () => ask("report", question);
  const range = { from: first, to: first < current ? addMonths(first, 1) : "" };
  const size = (title, status, caption) => tile(title, 15, () => {
    const value = bytesThatAre(report().rows.flatMap((row) => row.lines), status);
    return [h(status === "unpriced" && value > 0 ? "span.warn" : "span", {}, amount(value, sizeUnit(report()))), caption];
  });
  const months = [-1, 0, 1].map((n) => addMonths(first, n)).filter((m) => m <= current || m === first);
  return {
    title: "Egress",
    controls: [
      links("Month", months.map((m) => ({ text: monthNames.format(new Date(m)), href: here({ month: m.slice(0, 7) }), current: m === first }))),
      h("button", { onclick: () => download("report", question, `hicam-${month}-by-${by}.csv`).catch((error) => alert(error.message)) }, "Download CSV"),
    ],
    panels: [
      tile("Cost", 15, () => [amount(report().total.cost, money(report().currency)), [first === current ? "so far this month " : "for the month ", missingDays(report())]]),
      size("Priced", "priced", "between zones, at a known price"),
      size("Unpriced", "unpriced", "no price, or an unknown zone; not in the cost"),
      size("Local", "local", "within one zone, and free"),
      panel({ title: "Across zones each day", span: 30 }, () => counterChart(
        { name: "fs.bytes", ...range, where: filtersWith({ cross_zone: "true" }), by: "src_zone,dst_zone" },
        (zones) => ({ label: pair(zones), href: narrowed(zones) }),
        { shape: "bars", unit: sizeUnit(report()), when: (from, to) => fullDay((from + to) / 2),
          zoom: (from, to) => pageLink("overview", { from: stamp(from), to: stamp(to), where: filtersWith({ cross_zone: "true" }) }) })),
      panel({ title: "Pairs of zones", span: 30 }, () => pairs(report())),
      panel({ title: "Who pays", span: 60, controls: choices("Payer", "by", by, tags.map((tag) => [tag, `By ${tag}`])) }, () => payers(report(), by, range)),
    ],
  };
}

/** A line for each pair and price, over all payers. @param {any} report */
function pairs(report) {
  const key = (line) => `${pair(line)}${line.since ? ` since ${line.since}` : ""}`;
  const groups = Map.groupBy(report.rows.flatMap((row) => row.lines), (l) => JSON.stringify([l.src_zone, l.dst_zone, l.status, l.since]));
  const rows = [...groups.values()].map((lines) => ({
    ...lines[0], bytes: total(lines.map((l) => l.bytes)), cost: lines[0].cost && totalMoney(lines.map((l) => l.cost)),
  })).sort((a, b) => (a.status === "local") - (b.status === "local") || b.cost - a.cost || Number(b.bytes) - Number(a.bytes));
  const price = (line) => {
    if (line.status !== "priced") return pill(line.status === "local" ? "plain" : "warn", line.status);
    return h("span.faint", {}, `${line.price} per ${report.unit}`, line.since && `, since ${line.since}`);
  };
  return table([
    { title: "from → to", text: true, cell: (l) => label(pair(l), narrowed({ src_zone: l.src_zone, dst_zone: l.dst_zone })) },
    { title: "price", minor: true, cell: price },
    { title: "bytes", cell: (l) => amount(l.bytes, sizeUnit(report)) },
    { title: "cost", cell: (l) => amount(l.cost, money(report.currency)) },
  ], some(rows), { key });
}

/** @param {any} report @param {string} by @param {{from: string, to: string}} range */
function payers(report, by, range) {
  const rows = some(report.rows), rest = rows.slice(MOST_PAYERS), unit = sizeUnit(report);
  const together = (title, group, cost) => ({ title, cost, lines: group.flatMap((row) => row.lines) });
  const size = (status) => ({
    title: status,
    minor: status !== "unpriced",
    cell(row) {
      const value = bytesThatAre(row.lines, status);
      return h(value == 0 ? "span.faint" : status === "unpriced" ? "span.warn" : "span", {}, amount(value, unit));
    },
  });
  return table([
    { title: by, text: true, cell: (r) => r.title ?? bar(share(r.cost, rows[0].cost), label(r.tags[by], narrowed({ [by]: r.tags[by] }))) },
    size("local"), size("unpriced"), size("priced"),
    { title: "cost", cell: (r) => h("b", {}, amount(r.cost, money(report.currency))) },
    { title: "traffic", minor: true, cell: (r) => r.tags && h("a.action", { href: pageLink("overview", { ...range, where: filtersWith({ [by]: r.tags[by], cross_zone: "true" }) }) }, "show") },
  ], rows.slice(0, MOST_PAYERS), {
    key: (r) => r.title ?? r.tags[by] ?? "",
    foot: [rest.length > 0 && together(`${rest.length} more, listed in the CSV`, rest, totalMoney(rest.map((r) => r.cost))), together("Total", rows, report.total.cost)].filter(Boolean),
  });
}
