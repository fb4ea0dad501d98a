"""Scores a linear policy on one episode of Gymnasium's CartPole-v1. See cartpole.toml."""

import json
import sys

import gymnasium

env = gymnasium.make("CartPole-v1")

for line in sys.stdin:
    request = json.loads(line)
    observation, _ = env.reset(seed=request["seed"])
    total, over = 0.0, False
    while not over:
        push_right = observation @ request["genome"] > 0
        observation, reward, fallen, time_is_up, _ = env.step(int(push_right))
        total += float(reward)
        over = fallen or time_is_up
    print(json.dumps({"fitness": total, "solved": not fallen}))
