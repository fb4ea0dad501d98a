"""How far a ball flies, for the angle that it is thrown at. The best angle is 45 degrees."""

import json
import math
import sys

GRAVITY = 9.81

for line in sys.stdin:
    request = json.loads(line)
    angle = math.radians(request["genome"]["angle"])
    distance = request["params"]["speed"] ** 2 * math.sin(2 * angle) / GRAVITY
    print(json.dumps({"fitness": distance}))
