// Which datasets or partitions are hot, cold, or read mostly from another zone.

import { ask } from "../answers.js";
import { Absent, askAbout, hasTag, hasZones } from "../catalog.js";
import { choices, finder, found, scopeFromURL, timePicker } from "../controls.js";
import { h } from "../dom.js";
import { heatMap } from "../heatmap.js";
import { note, panel, some } from "../panel.js";
import { readers, saving } from "../placement.js";
import { bar, label, table } from "../table.js";
import { ago, stepFor } from "../time.js";
import { NO_ZONES } from "../traffic.js";
import { amount, bytes, money, share } from "../units.js";
import { drill, filtersWith, here, param, picked } from "../url.js";

const HEAT_ROWS = 16;

/** @returns {import("../main.js").Page} */
export function datasets() {
  const by = picked("by", ["dataset", "partition"]), tag = by === "partition" ? "path" : "dataset";
  const scope = { ...scopeFromURL("-7d"), match: found(tag) };
  const name = (row) => label(row.tags[tag], drill(tag, row.tags[tag], scope));
  const size = (title, field) => ({ title, cell: (row) => amount(row[field], bytes) });

  const view = (frame, which, otherwise, columns) => panel(frame, () => {
    if (!hasTag(tag) || !hasTag("op")) throw new Absent("This needs fs.bytes with the tags path and op.");
    if (which === "remote" && !hasZones()) throw new Absent(NO_ZONES);
    const expanded = param("more") === which;
    const { rows, currency, more } = ask("datasets", { view: which, by, ...scope, top: expanded ? 100 : 10 });
    return [
      table(columns(currency, rows), some(rows, otherwise), { key: (row) => row.tags[tag] ?? "" }),
      (more || expanded) && note(h("a", { href: here({ more: !expanded && which }) }, expanded ? "show fewer" : "show more"), expanded && more && " · there are more still"),
    ];
  });

  return {
    title: "Datasets",
    controls: [finder(`Find a ${by}`), choices("Level", "by", by, [["dataset", "Datasets"], ["partition", "Partitions"]]), timePicker(scope)],
    panels: [
      panel({ title: "Heat map", hint: `bytes read, of the ${HEAT_ROWS} most read`, span: 60 }, () => {
        const answer = askAbout("sum", { name: "fs.bytes", ...scope, where: filtersWith({ op: "read" }), by: tag, step: stepFor(scope, 60), top: HEAT_ROWS });
        some(answer.rows, "Nothing was read in this range.");
        return heatMap(answer, tag, scope);
      }),
      view({ title: "Read mostly from another zone", hint: "costs and savings are over this range", span: 60 }, "remote", "None.", (currency) => [
        { title: by, text: true, cell: name },
        { title: "stored in", minor: true, cell: (row) => h("bdi", {}, row.zone) },
        { title: "read from", minor: true, cell: (row) => h("bdi", {}, readers(row)) },
        { ...size("read remotely", "remote_read_bytes"), minor: true },
        { title: "cost", minor: true, cell: (row) => [amount(row.cost, money(currency)), row.unpriced_bytes > 0 && h("small.warn", {}, ` + ${bytes(row.unpriced_bytes)} unpriced`)] },
        { title: "a move saves", cell: (row) => saving(row.move, currency) },
        { title: "a copy saves", cell: (row) => saving(row.copy, currency) },
      ]),
      view({ title: "Hot", hint: "the most read", span: 30 }, "hot", "Nothing was read in this range.", (_, rows) => [
        { title: by, text: true, cell: (row) => bar(share(row.read_bytes, rows[0].read_bytes), name(row)) },
        size("read", "read_bytes"),
        size("written", "written_bytes"),
      ]),
      view({ title: "Cold", hint: "used before this range, and not read in it", span: 30 }, "cold", "None.", () => [
        { title: by, text: true, cell: (row) => label(row.tags[tag], drill(tag, row.tags[tag], { from: "-1y" })) },
        { title: "last read", cell: (row) => ago(row.last_read) },
        { title: "last written", cell: (row) => ago(row.last_write) },
        { ...size("ever written", "written_bytes"), minor: true },
      ]),
    ],
  };
}
