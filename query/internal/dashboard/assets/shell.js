// What surrounds every page: the links to the others, badges and notices.

import { age } from "./answers.js";
import { session, signOut } from "./api.js";
import { h } from "./dom.js";
import { pill } from "./table.js";
import { ago, clock, duration, now } from "./time.js";
import { here, pageLink, param } from "./url.js";

/** @typedef {import("./answers.js").Question} Question */

const tabs = [["overview", "Overview"], ["apps", "Apps"], ["datasets", "Datasets"], ["egress", "Egress"], ["users", "Active users"], ["metrics", "Metrics"], ["status", "Status"]];

/** @param {string} current */
export const navigation = (current) => tabs.map(([page, text]) => h("a", { href: pageLink(page), "aria-current": page === current && "page" }, text));

/** @param {Question} status */
export function badges({ answer, error }) {
  const paused = param("paused"), dark = getComputedStyle(document.documentElement).getPropertyValue("--dark") === "1";
  const [tone, word] = error ? ["bad", "Offline"] : paused ? ["warn", "Paused"] : answer?.feeds?.some((f) => f.stalled) ? ["warn", "Stalled"] : ["good", "Live"];
  return answer && [
    answer.simulated && pill("warn", "Simulated data", "hicam demo made this traffic up."),
    h("span.faint.clock", { "data-key": "clock" }, `${clock(now())} ${answer.time_zone}`),
    h(`a.pill.${tone}`, { href: here({ paused: !paused && "1" }), title: paused ? "Resume" : "Pause" }, word),
    h("a.pill.plain", { href: here({ theme: dark ? "light" : "dark" }), title: "Change the colours" }, dark ? "Light" : "Dark"),
    session.signedIn && h("button.pill.plain", { onclick: signOut }, "Sign out"),
  ];
}

/** @param {Question} status @param {Question[]} asked by the page */
export function notices(status, asked) {
  const say = (tone, text) => h(`p.${tone}`, {}, text);
  if (status.error && status.answer) return say("bad", `${status.error.message} These figures are from ${duration(age(status))} ago.`);
  // Those about the feed would come once for each panel, each with its own age.
  const warnings = asked.flatMap(({ answer }) => [answer, answer?.first, answer?.second])
    .flatMap((answer) => answer?.warnings ?? []).filter((text) => !text.startsWith("The feed "));
  const feeds = status.answer?.feeds ?? [], reducer = status.answer?.reducer;
  return [
    reducer?.problem && say("bad", `The reducer has a problem: ${reducer.problem}`),
    feeds.filter((f) => f.stalled || f.catching_up || !f.as_of).map((f) => say("warn", f.stalled && f.as_of
      ? `The feed of ${f.name} has stalled. Its figures are from ${ago(f.as_of)}.`
      : `The feed of ${f.name} has not caught up yet, so its figures may be too low.`)),
    [...new Set(warnings)].map((text) => say("warn", text)),
  ];
}
