"""A simulator that fails for a fifth of all genomes, and scores the others by Rastrigin's function.

It adds a line to the file that its argument names for each call.
"""

import json
import math
import random
import sys
from pathlib import Path

with Path(sys.argv[1]).open("a", buffering=1) as calls:
    for line in sys.stdin:
        genome = json.loads(line)["genome"]
        fails = random.Random(repr(genome)).random() < 0.2
        print(json.dumps([fails, genome]), file=calls)
        fitness = sum(x * x + 10 * (1 - math.cos(math.tau * x)) for x in genome)
        answer = {"fitness": None, "error": "it diverged"} if fails else {"fitness": fitness}
        print(json.dumps(answer))
