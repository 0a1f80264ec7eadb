// The quotas and link limits that are exceeded.

import { ask, watch } from "./answers.js";
import { hasTag } from "./catalog.js";
import { h } from "./dom.js";
import { note, panel } from "./panel.js";
import { pill } from "./table.js";
import { ago } from "./time.js";
import { percent, share } from "./units.js";
import { pageLink } from "./url.js";

/** @param {boolean} always whether to show the panel when all is known to be well */
export function alertsPanel(always) {
  const { content, asked: [question] } = watch(() => ask("alerts"));
  if (!always && !content?.alerts?.length && !(question.error?.status > 0)) return false;
  return panel({ title: "Firing alerts", span: 60, kind: content?.alerts?.length ? "firing" : "" }, () => {
    const { alerts, stale, evaluated_at } = ask("alerts");
    return [
      alerts?.length ? h("ul.alerts", {}, alerts.map(line)) : note("None."),
      stale && h("p.note.warn", {}, `The figures behind them are stale, so none resolves. Last checked: ${ago(evaluated_at)}.`),
    ];
  });
}

/** @param {{name: string, labels: Record<string, string>, summary: string, value: number, limit: number, since: string}} alert */
function line(alert) {
  const where = Object.entries(alert.labels ?? {}).filter(([tag]) => hasTag(tag)).map(([tag, value]) => `${tag}=${value}`);
  return h("li", { "data-key": JSON.stringify([alert.name, alert.labels]) },
    pill("bad", alert.limit > 0 ? `${percent(share(alert.value, alert.limit))} of limit` : "over limit"),
    h("a", { href: pageLink("overview", { where }) }, h("bdi", {}, alert.summary || alert.name)),
    h("span.faint", {}, h("bdi", {}, alert.name), ` · began ${ago(alert.since)}`));
}
