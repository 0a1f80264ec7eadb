// Reading a chart's values, and choosing a stretch of it, by pointer or keyboard.

import { along, h, patch } from "./dom.js";
import { label } from "./table.js";
import { amount } from "./units.js";
import { go } from "./url.js";

/**
 * The step that is read, the one where a stretch began, and the edges by which both are counted.
 * @type {WeakMap<Element, {step: number, anchor?: number, edges: number[]}>}
 */
const places = new WeakMap();

/** @param {{color: string}} series */
export const swatch = (series) => h("i.swatch", { style: { background: series.color } });

/**
 * @param {import("./chart.js").Chart} chart
 * @param {(time: number) => number} x from 0 to 1
 * @param {number} filling the first step that may still grow, or -1
 * @returns {Record<string, (event: any) => void>} listeners for the plot
 */
export function cursor({ edges, series, unit, when, zoom, shape }, x, filling) {
  const last = edges.length - 2;
  const ends = ({ step, anchor = step }) => [edges[Math.min(step, anchor)], edges[Math.min(last, Math.max(step, anchor)) + 1]];

  function move(plot, place) {
    places.set(plot, place);
    if (!place) return patch(plot.lastChild);
    place.edges = edges;
    const step = (place.step = Math.max(0, Math.min(last, place.step))), [left, right] = ends(place).map(x);
    patch(plot.lastChild,
      h("div.band", { style: { left: along(left), width: along(right - left) } }),
      h("div.tip", { style: left + right < 1 ? { left: along(right) } : { right: along(1 - left) } },
        h("b", {}, when(edges[step], edges[step + 1]), filling >= 0 && step >= filling && " · still filling"),
        series.map((s) => h("div", {}, swatch(s), label(s.label), amount(s.values[step], unit)))));
  }

  /** A place keeps its time when the chart is drawn again further on. */
  function follow({ step, anchor, edges: before }) {
    const again = (i) => Math.max(0, Math.min(last, edges.findLastIndex((edge) => edge <= before[i])));
    return { step: again(step), anchor: anchor === undefined ? undefined : again(anchor) };
  }

  function choose(plot) {
    const href = zoom(...ends(places.get(plot)));
    move(plot, undefined);
    go(href);
  }

  function stepAt({ currentTarget, clientX }) {
    const box = currentTarget.getBoundingClientRect();
    return Math.max(0, Math.min(last, edges.findLastIndex((edge) => x(edge) <= (clientX - box.left) / box.width)));
  }

  return {
    onpatched: ({ currentTarget: plot }) => move(plot, places.get(plot) && follow(places.get(plot))),
    onblur: ({ currentTarget: plot }) => move(plot, undefined),
    // A finger leaves as it lifts, and should still get to read.
    onpointerleave: (event) => event.pointerType !== "touch" && move(event.currentTarget, undefined),
    onpointermove: (event) => move(event.currentTarget, { step: stepAt(event), anchor: event.buttons ? places.get(event.currentTarget)?.anchor : undefined }),
    onpointerdown(event) {
      if (event.button !== 0) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      move(event.currentTarget, { step: stepAt(event), anchor: zoom && stepAt(event) });
    },
    onpointerup(event) {
      const { step, anchor } = places.get(event.currentTarget) ?? {};
      if (anchor !== undefined && (anchor !== step || (shape === "bars" && event.pointerType === "mouse"))) choose(event.currentTarget);
    },
    onkeydown(event) {
      const plot = event.currentTarget, place = places.get(plot), at = place?.step ?? last + 1;
      const step = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: last }[event.key];
      if (event.altKey || event.metaKey) return;
      if (step !== undefined) move(plot, { step, anchor: event.shiftKey ? place?.anchor ?? place?.step : undefined });
      else if (event.key === "Escape") move(plot, undefined);
      else if (event.key === "Enter" && place && zoom) choose(plot);
      else return;
      event.preventDefault();
    },
  };
}
