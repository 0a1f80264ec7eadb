// Who is filling the link right now.

import { alertsPanel } from "../alerts.js";
import { hasTag, hasZones } from "../catalog.js";
import { scopeFromURL, timePicker } from "../controls.js";
import { throughput, topPanel, trafficChoices, trafficTiles } from "../traffic.js";

/** @returns {import("../main.js").Page} */
export function overview() {
  const scope = scopeFromURL("-15m");
  return {
    title: "Overview",
    controls: [trafficChoices(), timePicker(scope)],
    panels: [
      alertsPanel(false),
      trafficTiles(scope),
      throughput(scope, hasZones() ? 40 : 60, ["app", "link", "dataset", "user", "op"]),
      hasZones() && topPanel("Between zones", scope, 20, "link"),
      topPanel("Top apps", scope, 20, "app"),
      topPanel("Top datasets", scope, 20, "dataset"),
      topPanel("Top users", scope, 20, "user"),
      topPanel("Top paths", scope, hasTag("owner") ? 24 : 40, "path"),
      topPanel("Top hosts", scope, hasTag("owner") ? 18 : 20, "host"),
      hasTag("owner") && topPanel("Top owners", scope, 18, "owner"),
    ],
  };
}
