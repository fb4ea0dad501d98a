// TileTroop's move and its match. The data is described in each problem's report.rs.

import { boundsOf, brief, discAt, fill, pathThrough, stroke, write } from "./stage.js";

const ROOT3 = Math.sqrt(3);
const TILE_COLOURS = {
  mine: "second",
  "my-castle": "second",
  opponent: "leader",
  "opponent-castle": "leader",
  green: "sensing",
};
const CASTLE = pathThrough(
  [
    [-5, 4],
    [-5, -4],
    [-3, -4],
    [-3, -2],
    [-1, -2],
    [-1, -4],
    [1, -4],
    [1, -2],
    [3, -2],
    [3, -4],
    [5, -4],
    [5, 4],
  ],
  true,
);
const MOVE_SECONDS = 2;
const TURNS_A_SECOND = 3;

export function moveStage({ scene }) {
  const counted = new Map();
  for (const each of scene.moves) {
    const name = each.move.join("-");
    counted.set(name, { ...each, name, copies: (counted.get(name)?.copies ?? 0) + 1 });
  }
  const moves = [...counted.values()].sort((a, b) => b.fitness - a.fitness);

  function draw(view) {
    const { width, height } = view;
    const shown = moves[view.choice];
    const size = Math.min(width / 11.2, (height - 44) / 5.2);
    const done = Math.min(1, view.time / MOVE_SECONDS);
    [
      ["This move", shown],
      ["The optimum", scene.optimum],
    ].forEach(([title, { move, fitness }], side) => {
      const [x, y] = [width * (0.25 + side / 2), height / 2 + 14];
      write(view.pen, `${title}: ${brief(fitness)}`, x, y - 2.5 * size - 18, 13, view.colours.text);
      drawMove(view, scene, move, { x, y, size }, done * done * (3 - 2 * done));
    });
    const gap = scene.optimum.fitness - shown.fitness;
    const verdict =
      gap > 1e-9 * scene.optimum.fitness ? `${brief(gap)} short of the optimum` : "optimal";
    return `${shown.name}\nFitness ${brief(shown.fitness)}, ${verdict}`;
  }

  return {
    seconds: () => MOVE_SECONDS,
    tick: MOVE_SECONDS / 20,
    legend: [
      ["second", "mine"],
      ["leader", "opponent"],
      ["sensing", "green"],
      ["mutant", "a troop that moves or stays"],
    ],
    choices: moves.map((each) => `${each.name} (${brief(each.fitness)}) × ${each.copies}`),
    draw,
  };
}

function drawMove(view, scene, move, { x, y, size }, done) {
  const { pen, colours } = view;
  const places = scene.tiles.map((_, index) => {
    const [angle, away] = [((index - 1) * Math.PI) / 3, index ? ROOT3 * size : 0];
    return [away * Math.cos(angle), away * Math.sin(angle)];
  });
  scene.tiles.forEach((tile, index) => {
    const [across, down] = [x + places[index][0], y + places[index][1]];
    const colour = colours[TILE_COLOURS[tile]];
    if (!colour) return stroke(pen, hexAt(across, down, 0.93 * size), colours.wall, 1, 0.35);
    drawHex(view, [across, down], size, colour, 0.22, tile.endsWith("castle"));
    const held = index ? scene.troops[index] : 0;
    const arrived = done === 1 && move[index] ? `${index ? "+" : ""}${move[index]}` : "";
    const label = index
      ? `${held} ${arrived}`.trim()
      : String(done === 1 ? move[0] : scene.troops[0]);
    write(pen, label, across, down - 0.06 * size, 0.38 * size, colours.text);
  });
  let troop = 0;
  const seat = (number, of) => [
    ((number % 4) - (Math.min(of, 4) - 1) / 2) * 0.24,
    0.34 + 0.23 * (number >> 2),
  ];
  move.forEach((count, index) => {
    for (let number = 0; number < count; number++) {
      const [from, to] = [seat(troop++, scene.troops[0]), seat(number, count)];
      const at = (axis) =>
        (1 - done) * from[axis] * size + done * (to[axis] * size + places[index][axis]);
      const disc = discAt(x + at(0), y + at(1), 0.095 * size);
      fill(pen, disc, colours.mutant);
      stroke(pen, disc, colours.text, 1, 0.6);
    }
  });
}

export function matchStage({ scene }) {
  const places = scene.hexes.map(([q, r]) => [ROOT3 * (q + r / 2), 1.5 * r]);
  const box = boundsOf(places);
  const turnsOf = (game) => game.owners.length - 1;
  const resultOf = (game) =>
    `${{ west: "won", east: "lost" }[game.winner] ?? "drawn"} in ${turnsOf(game)} turns`;

  function draw(view) {
    const { pen, colours, width, height } = view;
    const game = scene.games[view.choice];
    const turn = Math.min(turnsOf(game), Math.floor(view.time * TURNS_A_SECOND + 1e-6));
    const size = Math.min((width - 24) / (box.width + ROOT3), (height - 24) / (box.height + 2));
    const troops = { w: 0, e: 0, ".": 0 };
    places.forEach(([x, y], hex) => {
      const [owner, count] = [game.owners[turn][hex], Number(game.troops[turn][hex])];
      const at = [width / 2 + (x - box.x) * size, height / 2 + (y - box.y) * size];
      const colour = colours[{ w: "second", e: "leader", ".": "sensing" }[owner]];
      const opacity = owner === "." ? 0.12 : 0.2 + count / 20;
      drawHex(view, at, size, colour, opacity, scene.castles.includes(hex));
      if (turn && game.owners[turn - 1][hex] !== owner) {
        stroke(pen, hexAt(...at, 0.93 * size), colours.mutant, 3);
      }
      if (count) write(pen, count, at[0], at[1] + 0.08 * size, 0.55 * size, colours.text);
      troops[owner] += count;
    });
    return `turn ${turn} · troops: ${troops.w} against ${troops.e}\nResult: ${resultOf(game)}`;
  }

  return {
    seconds: (choice) => turnsOf(scene.games[choice]) / TURNS_A_SECOND,
    tick: 1 / TURNS_A_SECOND,
    legend: [
      ["second", "evolved weights"],
      ["leader", "rival"],
      ["sensing", "green"],
      ["mutant", "just taken"],
    ],
    choices: scene.games.map(
      (game, index) =>
        `${["leader", "runner-up"][index] ?? `player ${index + 1}`}: ${resultOf(game)}`,
    ),
    draw,
  };
}

function hexAt(x, y, radius) {
  const corner = (index) => [Math.sin, Math.cos].map((of) => radius * of((index * Math.PI) / 3));
  return pathThrough(
    [0, 1, 2, 3, 4, 5].map(corner).map(([across, down]) => [x + across, y + down]),
    true,
  );
}

function drawHex({ pen, colours }, [x, y], size, colour, opacity, isCastle) {
  const hex = hexAt(x, y, 0.93 * size);
  fill(pen, hex, colours.ground);
  fill(pen, hex, colour, opacity);
  stroke(pen, hex, colour, isCastle ? 3 : 1.2, isCastle ? 1 : 0.6);
  if (!isCastle) return;
  pen.save();
  pen.translate(x, y - 0.52 * size);
  pen.scale(size / 26, size / 26);
  fill(pen, CASTLE, colour);
  pen.restore();
}
