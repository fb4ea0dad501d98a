// A click on a chart's legend hides that curve, in every chart of the page that has it.

const hiddenCurves = new Set();
const KEYS = "svg[data-readout] + .legend li:not(:only-child)";

export function equipLegends() {
  const toggle = (event) => {
    const key = event.target.closest?.(KEYS);
    if (!key || (event.key && !["Enter", " "].includes(event.key))) return;
    event.preventDefault();
    if (!hiddenCurves.delete(key.textContent)) hiddenCurves.add(key.textContent);
    markLegends();
  };
  document.addEventListener("click", toggle);
  document.addEventListener("keydown", toggle);
  document.addEventListener("updated", markLegends);
  markLegends();
}

function markLegends() {
  for (const key of document.querySelectorAll(KEYS)) {
    const isShown = !hiddenCurves.has(key.textContent);
    const colour = key.querySelector("rect").getAttribute("fill");
    Object.assign(key, { role: "switch", ariaChecked: isShown });
    const curves = key.closest("figure").querySelectorAll(`svg.chart > :is([stroke="${colour}"], [fill="${colour}"])`);
    for (const curve of curves) curve.setAttribute("visibility", isShown ? "visible" : "hidden");
  }
}
