"""Training algorithms, and the parts that a policy-gradient one is built from."""

from spg.trainers.losses import generalised_advantages, group_mean, leave_one_out
from spg.trainers.policy_gradient import PolicyGradient, PolicyGradientOptions, clipped_loss

__all__ = [
    "PolicyGradient",
    "PolicyGradientOptions",
    "clipped_loss",
    "generalised_advantages",
    "group_mean",
    "leave_one_out",
]
