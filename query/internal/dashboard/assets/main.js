// Draws the page that the URL names, and keeps it fresh.

import { Waiting, ask, news, refresh, settle, watch } from "./answers.js";
import { Absent, metric, metrics } from "./catalog.js";
import { chips } from "./controls.js";
import { h, patch } from "./dom.js";
import { app, apps } from "./pages/app.js";
import { dataset } from "./pages/dataset.js";
import { datasets } from "./pages/datasets.js";
import { egress } from "./pages/egress.js";
import { metricList, oneMetric } from "./pages/metric.js";
import { overview } from "./pages/overview.js";
import { cluster } from "./pages/status.js";
import { users } from "./pages/users.js";
import { welcome } from "./pages/welcome.js";
import { excuse } from "./panel.js";
import { badges, navigation, notices } from "./shell.js";
import { setClock } from "./time.js";
import { followLink, param, picked } from "./url.js";

/**
 * @typedef {import("./dom.js").Child} Child
 * @typedef {{title: string, kind?: string, controls?: Child, panels: Child}} Page
 */

/** @param {() => Page} draw @returns {() => Page} */
const aboutBytes = (draw) => () => (metric("fs.bytes") ? draw() : welcome("bytes"));

/** Each page, and the tab that it is under. @type {Map<string, [() => Page, string]>} */
const pages = new Map(Object.entries({
  overview: [aboutBytes(overview), "overview"],
  apps: [aboutBytes(apps), "apps"],
  app: [aboutBytes(app), "apps"],
  datasets: [aboutBytes(datasets), "datasets"],
  dataset: [aboutBytes(() => dataset("dataset")), "datasets"],
  partition: [aboutBytes(() => dataset("path")), "datasets"],
  egress: [aboutBytes(egress), "egress"],
  users: [() => (metrics().some((m) => m.kind === "set") ? users() : welcome("set")), "users"],
  metrics: [() => (metrics().length ? metricList() : welcome("bytes")), "metrics"],
  metric: [oneMetric, "metrics"],
  status: [cluster, "status"],
}));

const part = (/** @type {string} */ id) => document.getElementById(id);
let interval = 2000, scheduled = 0;

function draw() {
  clearTimeout(scheduled);
  scheduled = 0;
  const name = param("page") || "overview", [drawPage, tab] = pages.get(name) ?? [];
  document.documentElement.dataset.theme = picked("theme", ["system", "light", "dark"]);
  document.documentElement.classList.toggle("wall", Boolean(param("wall")));

  const [status] = watch(() => ask("status")).asked;
  watch(metrics); // asked on every page, so that a change of page does not wait for it
  const { content: page, thrown, asked } = watch(() => {
    setClock(ask("status"), status.answeredAt);
    interval = Math.min(15e3, Math.max(1000, status.answer.flush_interval_ms || 5000));
    if (!drawPage) throw new Absent(`There is no page “${name}”.`);
    return drawPage();
  });

  patch(part("nav"), navigation(tab));
  patch(part("badges"), badges(status));
  patch(part("notices"), notices(status, asked));
  patch(part("page"), page ? layOut(name, page) : h("div", { "aria-busy": thrown instanceof Waiting }, excuse(thrown)));
  document.title = [page?.title, status.answer?.simulated ? "HiCam (simulated)" : "HiCam"].filter(Boolean).join(" · ");
  settle();
}

/** @param {string} name @param {Page} page */
function layOut(name, { title, kind, controls, panels }) {
  return h("div", { "data-key": `${name} ${title}` },
    h("div.heading", {}, h("h1", { tabindex: -1 }, kind && h("small", {}, kind), h("bdi", {}, title)), chips(), h("div.controls", {}, controls)),
    h("div.grid", {}, panels));
}

function tick() {
  if (!document.hidden) refresh(Boolean(param("paused")));
  setTimeout(tick, interval);
}

// Answers come in bursts, and one drawing serves them all.
news.addEventListener("change", () => (scheduled ||= setTimeout(draw, 80)));
addEventListener("click", followLink);
addEventListener("popstate", () => {
  const before = part("page").firstChild;
  draw();
  if (part("page").firstChild !== before) scrollTo(0, 0);
  if (document.activeElement === document.body) document.querySelector("h1")?.focus({ preventScroll: true });
});
draw();
tick();
