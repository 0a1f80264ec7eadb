// One dataset or partition: its throughput, who uses it, and whether it is in the right zone.

import { ask } from "../answers.js";
import { hasZones } from "../catalog.js";
import { scopeFromURL, timePicker } from "../controls.js";
import { panel, some } from "../panel.js";
import { readers, saving } from "../placement.js";
import { facts } from "../table.js";
import { ago } from "../time.js";
import { throughput, topPanel, trafficChoices, trafficTiles } from "../traffic.js";
import { amount, bytes, money } from "../units.js";
import { filtersWith, param } from "../url.js";

/** @param {"dataset" | "path"} tag @returns {import("../main.js").Page} */
export function dataset(tag) {
  const scope = { ...scopeFromURL("-24h"), where: filtersWith({ [tag]: param(tag) }) }, whole = tag === "dataset";
  return {
    kind: whole ? "Dataset" : "Partition",
    title: param(tag) || "(none)",
    controls: [trafficChoices(), timePicker(scope)],
    panels: [
      trafficTiles(scope),
      throughput(scope, hasZones() ? 40 : 60, ["op", "app", "link", ...(whole ? ["path"] : [])]),
      hasZones() && panel({ title: "Placement", hint: "over this range", span: 20 }, () => placement(tag, scope)),
      topPanel("Read by", scope, 20, "app", { op: "read" }),
      topPanel("Written by", scope, 20, "app", { op: "write" }),
      topPanel("Users", scope, 20, "user"),
      whole ? topPanel("Partitions", scope, hasZones() ? 40 : 60, "path") : topPanel("Part of", scope, hasZones() ? 40 : 60, "dataset"),
      hasZones() && topPanel("Between zones", scope, 20, "link"),
    ],
  };
}

/** Leaves the filters out, as a saving depends on all of the traffic. @param {string} tag @param {{from: string, to: string}} range */
function placement(tag, { from, to }) {
  const { rows, currency } = ask("datasets", { by: tag === "path" ? "partition" : "dataset", where: `${tag}=${param(tag)}`, from, to });
  const [row] = some(rows, "Not read in this range.");
  return facts([
    ["Stored in", row.zone],
    ["Read from", readers(row)],
    ["Last read", ago(row.last_read)],
    ["Last written", row.last_write ? ago(row.last_write) : "not in this range"],
    ["Cost", amount(row.cost, money(currency))],
    ["Unpriced", amount(row.unpriced_bytes, bytes)],
    ["A move saves", saving(row.move, currency)],
    ["A copy saves", saving(row.copy, currency)],
  ]);
}
