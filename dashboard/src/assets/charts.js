// Reading values off a chart, and saving one.

export function equipCharts() {
  const readout = Object.assign(document.createElement("div"), { id: "readout", hidden: true });
  document.body.append(readout);
  document.addEventListener("pointermove", (event) => read(event, readout));
  document.addEventListener("scroll", () => (readout.hidden = true), { passive: true });
  document.addEventListener("click", ({ target }) => {
    if (target.closest(".save")) save(target.closest("figure"));
  });
}

/** The styles of the page are not in the file, so it is dark on white whatever the theme. */
function save(figure) {
  const chart = figure.querySelector("svg.chart").cloneNode(true);
  const { paper, box } = chart.dataset;
  const [width, height] = paper.split(" ");
  for (const name of chart.getAttributeNames()) {
    if (name === "class" || name.startsWith("data-")) chart.removeAttribute(name);
  }
  chart.setAttribute("width", width);
  chart.setAttribute("height", height);
  chart.setAttribute("viewBox", `0 0 ${box}`);
  const text = new XMLSerializer().serializeToString(chart);
  const href = URL.createObjectURL(new Blob([text], { type: "image/svg+xml" }));
  Object.assign(document.createElement("a"), {
    href,
    download: `evoherd-${figure.id}.svg`,
  }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function read(event, readout) {
  const chart = event.target.closest?.("svg[data-readout]");
  readout.hidden = !chart;
  if (!chart) return;
  const { axis, pixels, range, lines } = JSON.parse(chart.dataset.readout);
  const pointer = new DOMPoint(event.clientX, event.clientY);
  const pixel = pointer.matrixTransform(chart.getScreenCTM().inverse()).x;
  const x = range[0] + ((pixel - pixels[0]) / (pixels[1] - pixels[0])) * (range[1] - range[0]);
  const nearest = (points, x) =>
    points.reduce((a, b) => (Math.abs(b[0] - x) < Math.abs(a[0] - x) ? b : a));
  const [at] = nearest(lines.flat(), x);
  const keys = chart.closest("figure").querySelectorAll(".legend li");
  const rows = lines.flatMap((points, index) => {
    if (!points.length || at > points.at(-1)[0]) return [];
    const value = Object.assign(document.createElement("b"), {
      textContent: nearest(points, at)[1],
    });
    return [[keys[index].firstChild.cloneNode(true), keys[index].textContent, value]];
  });
  showReadout(event, [[`${axis} ${at.toLocaleString("en")}`], ...rows]);
}

/** Shows rows of texts and elements beside the pointer, until that moves. */
export function showReadout(event, rows) {
  const readout = document.querySelector("#readout");
  const row = (content) => {
    const element = document.createElement("div");
    element.append(...content);
    return element;
  };
  readout.hidden = false;
  readout.replaceChildren(...rows.map(row));
  const room = document.documentElement.clientWidth - readout.offsetWidth - 8;
  const left =
    event.clientX + 16 < room ? event.clientX + 16 : event.clientX - readout.offsetWidth - 16;
  readout.style.left = `${Math.max(4, left)}px`;
  readout.style.top = `${Math.min(event.clientY + 12, innerHeight - readout.offsetHeight - 8)}px`;
}
