// The quotas and link limits that are exceeded.

import { ask, watch } from "./answers.js";
import { h } from "./dom.js";
import { note, panel } from "./panel.js";
import { pill } from "./table.js";
import { ago } from "./time.js";
import { percent, share } from "./units.js";
import { pageLink } from "./url.js";

/** @param {boolean} always whether to show the panel when all is known to be well */
export function alertsPanel(always) {
  const { content, asked: [question] } = watch(() => ask("alerts"));
  if (!always && !content?.alerts.length && !content?.problems.length && !(question.error?.status > 0)) return false;
  const hint = content?.stale && content.alerts.length > 0 && "none resolves until the feed has been in order for a while";
  return panel({ title: "Firing alerts", span: 60, hint, kind: content?.alerts.length ? "firing" : "" }, () => {
    const { alerts, rules, problems, evaluated_at } = ask("alerts");
    return [
      alerts.length ? h("ul.alerts", {}, alerts.map(line)) : note(rules ? `None. Last checked ${ago(evaluated_at)}.` : "No quota or link limit is configured."),
      problems.map((problem) => h("p.note.warn", {}, problem)),
    ];
  });
}

/** @param {{name: string, tags: Record<string, string>, labels: Record<string, string>, summary: string, value: number, limit: number, since: string}} alert */
function line(alert) {
  const where = Object.entries(alert.tags).map(([tag, value]) => `${tag}=${value}`);
  return h("li", { "data-key": JSON.stringify(alert.labels) },
    pill("bad", alert.limit > 0 ? `${percent(share(alert.value, alert.limit))} of limit` : "over limit"),
    h("a", { href: pageLink("overview", { where }) }, h("bdi", {}, alert.summary)),
    h("span.faint", {}, h("bdi", {}, alert.name), ` · began ${ago(alert.since)}`));
}
