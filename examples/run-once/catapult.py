"""Throws one stone, and prints by how many metres it missed. See catapult.toml."""

import json
import math
import sys

GRAVITY = 9.81
STEP = 0.005
STONES = {"pumice": (4.0, 0.02), "granite": (12.0, 0.01), "lead": (30.0, 0.008)}  # kg, kg/m of drag

request = json.load(sys.stdin)
genes, target = request["genome"], request["params"]["target_m"]

mass, drag = STONES[genes["stone"]]
energy = genes["springs"] * genes["spring_joules"] * (1.3 if genes["sling"] else 1.0)
speed, angle = math.sqrt(2 * energy / mass), math.radians(genes["angle"])
x, y, dx, dy = 0.0, 2.0, speed * math.cos(angle), speed * math.sin(angle)
while y > 0:
    slowing = drag / mass * math.hypot(dx, dy) * STEP
    dx, dy = dx - dx * slowing, dy - dy * slowing - GRAVITY * STEP
    x, y = x + dx * STEP, y + dy * STEP

print(f"the {genes['stone']} landed at {x:.1f} m")
print(abs(x - target))
