"""An evaluator that writes the time of each request to the file that it is given."""

import sys
import time
from pathlib import Path

with Path(sys.argv[1]).open("a", buffering=1) as times:
    for _ in sys.stdin:
        print(time.monotonic(), file=times)
        print('{"fitness": 0}')
