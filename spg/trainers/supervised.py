"""The likelihood of the static oracle's path."""

from collections.abc import Iterator

from attrs import frozen
from torch import Tensor

from spg.core.oracle import OracleKind
from spg.core.settings import setting
from spg.trainers.base import Trainer
from spg.trainers.batch import Batch


@frozen
class SupervisedOptions:
    updates: int = setting(1, "gradient steps on each batch", minimum=1, maximum=100)


class Supervised(Trainer):
    name = "supervised"
    summary = "the likelihood of the static oracle's path"
    Options = SupervisedOptions

    def needs(self) -> OracleKind:
        return OracleKind.STATIC

    def loss(self, batch: Batch) -> Tensor:
        return batch.gold_loss()

    def update_losses(self, batch: Batch) -> Iterator[Tensor]:
        for _ in range(self.options.updates):
            yield self.loss(batch)
