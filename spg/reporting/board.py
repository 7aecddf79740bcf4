"""TensorBoard. All phases of a run lie on one step axis."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import Image
from torch.utils.tensorboard import SummaryWriter
from torch.utils.tensorboard.summary import hparams


class Board:
    def __init__(self, folder: Path, step: int) -> None:
        # A resumed run repeats the steps after its checkpoint, so their old points are dropped.
        self._writer = SummaryWriter(
            str(folder / "tensorboard"), purge_step=step + 1 if step else None
        )

    def hyperparameters(self, settings: Mapping[str, Any], score: str) -> None:
        """HParams shows a tag's last value, so it is given `kept/`, the best model's scores."""
        plain = bool | int | float | str
        shown = {key: value for key, value in settings.items() if isinstance(value, plain)}
        for summary in hparams(shown, {f"kept/{score}": 0}):
            self._writer.file_writer.add_summary(summary)  # type: ignore[attr-defined, union-attr]

    def scalars(self, group: str, values: Mapping[str, float], step: int) -> None:
        for name, value in values.items():
            self._writer.add_scalar(f"{group}/{name}", value, step)

    def pictures(self, pictures: Sequence[Image], step: int) -> None:
        for number, picture in enumerate(pictures, 1):
            pixels = np.array(picture.convert("RGB"))
            self._writer.add_image(f"dev/example_{number}", pixels, step, dataformats="HWC")
        self._writer.flush()

    def close(self) -> None:
        with suppress(OSError):  # A full disk was reported where it struck.
            self._writer.close()
