"""The likelihood of the static oracle's path."""

from torch import Tensor

from spg.core.oracle import OracleKind
from spg.trainers.base import Batch, Trainer


class Supervised(Trainer):
    name = "supervised"
    summary = "the likelihood of the static oracle's path"

    def needs(self) -> OracleKind:
        return OracleKind.STATIC

    def loss(self, batch: Batch) -> Tensor:
        return batch.gold_loss()
