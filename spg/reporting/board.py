"""TensorBoard. All phases of a run lie on one step axis."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import Image
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard.summary import hparams, image, scalar


class Board:
    """`SummaryWriter` writes from a thread, where a full disk gives a traceback and no error."""

    def __init__(self, folder: Path, step: int) -> None:
        self._file = folder / "tensorboard" / f"events.out.tfevents.{time.time_ns()}"
        self._file.parent.mkdir(exist_ok=True)
        self._write([Event(file_version="brain.Event:2")])
        if step:  # A resumed run repeats the steps after its checkpoint, so drop their old points.
            self._write([Event(step=step + 1, session_log=SessionLog(status=SessionLog.START))])

    def hyperparameters(self, settings: Mapping[str, Any], score: str) -> None:
        """HParams shows a tag's last value, so it is given `kept/`, the best model's scores."""
        plain = bool | int | float | str
        shown = {key: value for key, value in settings.items() if isinstance(value, plain)}
        self._write([Event(summary=summary) for summary in hparams(shown, {f"kept/{score}": 0})])

    def scalars(self, group: str, values: Mapping[str, float], step: int) -> None:
        summaries = (scalar(f"{group}/{name}", value) for name, value in values.items())
        self._write([Event(step=step, summary=summary) for summary in summaries])

    def pictures(self, pictures: Sequence[Image], step: int) -> None:
        for number, picture in enumerate(pictures, 1):
            pixels = np.array(picture.convert("RGB"))
            summary = image(f"dev/example_{number}", pixels, dataformats="HWC")
            self._write([Event(step=step, summary=summary)])

    def _write(self, events: Sequence[Any]) -> None:
        with self._file.open("ab") as stream:
            for event in events:
                event.wall_time = time.time()
                RecordWriter(stream).write(event.SerializeToString())
