// What the stages share. A stage draws one problem's replay:
//
//   { seconds(choice), tick, legend: [[colour, label]], draw(view) → caption,
//     choices?, wantsFollow?, speed? }
//
// `tick` is the seconds of one step of the time slider, and `speed` the one to play at first. A view
// has the canvas's `pen`, `width` and `height`, the theme's `colours`, and the player's `time`,
// `choice` and `follow`.

export const ROLES = [
  ["leader", "leader"],
  ["second", "runner-up"],
  ["mutant", "mutant"],
  ["plain", "others"],
];

/** The colour of each individual. A population is stored with its best two first. */
export function rolesOf(replay, count) {
  const role = (index) =>
    ["leader", "second"][index] ?? (replay.mutated[index] ? "mutant" : "plain");
  return Array.from({ length: count }, (_, index) => role(index));
}

export function legendOf(replay) {
  return replay.generation === null ? [["leader", replay.name ?? "champion"]] : ROLES;
}

/** The indexes of the roles, with the most notable last, so that it is drawn on top. */
export function paintingOrder(roles) {
  const rank = (index) => ROLES.findIndex(([role]) => role === roles[index]);
  return [...roles.keys()].sort((a, b) => rank(b) - rank(a));
}

export function boundsOf(points) {
  const box = { left: Infinity, right: -Infinity, low: Infinity, high: -Infinity };
  for (const [x, y] of points) {
    box.left = Math.min(box.left, x);
    box.right = Math.max(box.right, x);
    box.low = Math.min(box.low, y);
    box.high = Math.max(box.high, y);
  }
  const [width, height] = [box.right - box.left, box.high - box.low];
  return { ...box, width, height, x: box.left + width / 2, y: box.low + height / 2 };
}

export function pathThrough(points, closed = false) {
  const path = new Path2D();
  for (const [x, y] of points) path.lineTo(x, y);
  if (closed) path.closePath();
  return path;
}

export function discAt(x, y, radius) {
  const path = new Path2D();
  path.arc(x, y, radius, 0, 2 * Math.PI);
  return path;
}

export function fill(pen, path, colour, opacity = 1) {
  Object.assign(pen, { fillStyle: colour, globalAlpha: opacity });
  pen.fill(path);
  pen.globalAlpha = 1;
}

export function stroke(pen, path, colour, lineWidth, opacity = 1) {
  Object.assign(pen, { strokeStyle: colour, lineWidth, globalAlpha: opacity });
  pen.lineJoin = pen.lineCap = "round";
  pen.stroke(path);
  pen.globalAlpha = 1;
}

export function write(pen, text, x, y, size, colour, weight = 600) {
  Object.assign(pen, { fillStyle: colour, textAlign: "center", textBaseline: "middle" });
  pen.font = `${weight} ${size}px ${getComputedStyle(pen.canvas).fontFamily}`;
  pen.fillText(text, x, y);
}

export function brief(number) {
  return String(Number(number.toPrecision(5)));
}
