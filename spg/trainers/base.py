"""What an algorithm implements."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np
from torch import Tensor, nn

from spg.core.oracle import OracleKind
from spg.core.settings import NoOptions
from spg.trainers.batch import Batch


class Trainer:
    """Turns a batch into a loss, or into several, and knows nothing about the task.

    Write `loss` for one update on each batch, or `update_losses` for more. A setting named
    `samples` counts towards the limit on a batch, and `--control` takes as many `updates`.
    """

    name: ClassVar[str]
    summary: ClassVar[str] = ""
    Options: ClassVar[type] = NoOptions
    pretrains: ClassVar[bool] = False
    """Whether a run first trains with supervision, if the task has an oracle."""
    needs_teacher: ClassVar[bool] = False
    """Whether it consults `--teacher` during rollouts."""
    needs_feedback: ClassVar[bool] = False
    """Whether it learns from the answers in `--feedback`."""

    def __init__(self, options: Any = None) -> None:
        self.options = self.Options() if options is None else options

    def needs(self) -> OracleKind:
        """The least oracle that works with these options."""
        return OracleKind.NONE

    def needs_reference(self) -> bool:
        """Whether the run must keep a frozen copy of the model that this algorithm starts from."""
        return False

    def cold_start_defaults(self) -> Mapping[str, Any]:
        """Defaults of its own settings for a model with random weights."""
        return {}

    def own_network(self, hidden: int) -> nn.Module | None:
        """Build a network of its own, such as a critic over `hidden` units of the policy.

        It is trained with the model, synchronised and resumed, but is no part of the saved model.
        """
        return None

    def loss(self, batch: Batch) -> Tensor:
        """The sum, not the mean, over the batch's examples."""
        raise NotImplementedError(f"{type(self).__name__} must define loss or update_losses")

    def update_losses(self, batch: Batch) -> Iterator[Tensor]:
        """A gradient step follows each loss. All workers must yield equally many."""
        yield self.loss(batch)

    def state(self) -> dict[str, np.ndarray]:
        """Whatever else is carried from batch to batch, so that a run can resume."""
        return {}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Take back what `state` returned."""
