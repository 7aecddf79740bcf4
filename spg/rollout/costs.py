"""Consulting a dynamic oracle outside training: its costs, and the loss that they add up to."""

from collections.abc import Sequence

import numpy as np

from spg.core.arrays import Floats
from spg.core.example import Example
from spg.core.mdp import MDP, State
from spg.core.oracle import DynamicOracle
from spg.core.reward import Reward
from spg.rollout.loop import CostFunction


def cost_function(oracle: DynamicOracle, examples: Sequence[Example]) -> CostFunction:
    targets = oracle.targets(examples)
    return lambda state: oracle.costs(state, targets)


def losses(
    mdp: MDP, oracle: DynamicOracle, reward: Reward, final: State, examples: Sequence[Example]
) -> Floats:
    """[rows]: the oracle's own loss, or else the reward's shortfall."""
    outputs = mdp.output(final, [example.sentence for example in examples])
    own = [
        oracle.loss(o, examples[number]) for o, number in zip(outputs, final.example, strict=True)
    ]
    if None in own:
        return np.asarray(reward.maximum(examples))[final.example] - reward(final, examples)
    return np.array(own, float)
