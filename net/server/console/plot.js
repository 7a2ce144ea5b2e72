// Line plots, as SVG.

/** @typedef {{label: string, values: number[]}} Series */

const MARGIN = { left: 52, right: 8, top: 10, bottom: 22 };

/**
 * @param {number} number
 * @returns {string}
 */
const brief = (number) =>
  number.toLocaleString("en", { notation: Math.abs(number) < 1e15 ? "compact" : "scientific", maximumSignificantDigits: 4 });

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {string} [text]
 * @returns {SVGElement}
 */
function draw(parent, tag, attributes, text = "") {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, String(value));
  shape.textContent = text;
  return parent.appendChild(shape);
}

/**
 * Round numbers from at most `low` to at least `high`.
 * @param {number} low
 * @param {number} high
 * @returns {number[]}
 */
function ticks(low, high) {
  const least = (high - low || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const first = Math.floor(low / step);
  const count = Math.max(2, Math.ceil(high / step) - first + 1);
  return Array.from({ length: count }, (_, i) => (first + i) * step);
}

/** @type {WeakMap<Element, () => void>} */
const redraws = new WeakMap();

// A plot is drawn for its width, which changes with the window and is 0 while its view is hidden.
const resizes = new ResizeObserver((changes) => requestAnimationFrame(() => {
  for (const { target } of changes) target.isConnected ? redraws.get(target)?.() : resizes.unobserve(target);
}));

/**
 * Fills `place` with a plot whose points are evenly spaced, and whose scale takes in zero.
 * @param {HTMLElement} place
 * @param {Series[]} series All of one length.
 * @param {[string, string]} ends What stands under the first point and the last.
 * @param {{steps?: boolean, height?: number}} [options] With `steps`, a value holds until the next.
 * @returns {void}
 */
export function plot(place, series, ends, { steps = false, height = 170 } = {}) {
  if (!redraws.has(place)) resizes.observe(place);
  redraws.set(place, () => plot(place, series, ends, { steps, height }));
  const width = place.clientWidth;
  if (width === 0) return;
  const all = series.flatMap((one) => one.values);
  const levels = ticks(all.reduce((a, b) => Math.min(a, b), 0), all.reduce((a, b) => Math.max(a, b), 0));
  const [low, high] = [levels[0], levels[levels.length - 1]];
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  const spans = Math.max(1, series[0].values.length - (steps ? 0 : 1));
  const x = (/** @type {number} */ i) => MARGIN.left + ((right - MARGIN.left) * i) / spans;
  const y = (/** @type {number} */ value) => bottom - ((bottom - MARGIN.top) * (value - low)) / (high - low);

  place.replaceChildren();
  const label = series.map((one) => one.label).join(", ");
  const svg = draw(place, "svg", { width, height, role: "img", "aria-label": label });
  for (const level of levels) {
    draw(svg, "line", { x1: MARGIN.left, x2: right, y1: y(level), y2: y(level) });
    draw(svg, "text", { x: MARGIN.left - 6, y: y(level) + 4, "text-anchor": "end" }, brief(level));
  }
  draw(svg, "text", { x: MARGIN.left, y: height - 4 }, ends[0]);
  draw(svg, "text", { x: right, y: height - 4, "text-anchor": "end" }, ends[1]);

  const legend = place.appendChild(document.createElement("p"));
  series.forEach((one, number) => {
    const className = `series-${number}`;
    const points = one.values.map((value, i) => `${x(i)},${y(value)} ${x(steps ? i + 1 : i)},${y(value)}`);
    // The first series lies on top.
    if (points.length > 0) svg.querySelector("text:last-of-type")?.after(draw(svg, "path", { class: className, d: `M${points.join(" ")}` }));
    legend.append(Object.assign(document.createElement("span"), { className, textContent: `— ${one.label}` }));
  });
}
