// In place of a page whose metric has never come: how to send it.

import { ask } from "../answers.js";
import { metrics } from "../catalog.js";
import { h } from "../dom.js";
import { panel } from "../panel.js";
import { pageLink } from "../url.js";

const examples = {
  bytes: {
    title: "No file-system traffic yet",
    words: "These pages are drawn from the counter fs.bytes.",
    batch: `{
  "tags": {"app": "my-first-app", "user": "me", "host": "h1"},
  "counters": [{"name": "fs.bytes", "value": 1048576,
                "tags": {"path": "/data/trips/day=1", "op": "read"}}]
}`,
  },
  set: {
    title: "No active users yet",
    words: "This page counts the distinct members of any set.",
    batch: `{
  "sets": [{"name": "active_users", "tags": {"region": "eu"},
            "members": ["user-1", "user-2", "user-3"]}]
}`,
  },
};

/** @param {string} text @returns {string} one word for a shell */
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** @param {"bytes" | "set"} missing @returns {import("../main.js").Page} */
export function welcome(missing) {
  const { title, words, batch } = examples[missing], { reducer, reducers } = ask("status");
  const address = reducer ? new URL("v1/batches", location.href).href : `http://${reducers?.[0]?.address ?? "A_REDUCER:8470"}/v1/batches`;
  return {
    title,
    panels: panel({ title: "Send a first batch", span: 60, kind: "welcome" }, () => [
      h("p", {}, `${words} Paste this into a terminal, and the page fills by itself within seconds.`),
      h("pre", { tabindex: 0 }, `curl ${quoted(address)} -d ${quoted(batch)}`),
      h("p", {}, "To see every page alive with simulated traffic, run ", h("code", {}, "hicam demo"), ". The API is described in ", h("a", { href: "v1/openapi.yaml" }, "openapi.yaml"), "."),
      metrics().length > 0 && h("p", {}, "What has arrived so far is under ", h("a", { href: pageLink("metrics") }, "Metrics"), "."),
    ]),
  };
}
