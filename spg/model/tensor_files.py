"""Safetensors files with a JSON record and a checksum. Reading one runs no code from it."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

import spg
from spg.core.errors import SpgError
from spg.data.files import atomic_write
from spg.model.spec import FORMAT, check_format


def write_tensors(file: Path, tensors: Mapping[str, Tensor], record: Any) -> None:
    # Copies, because safetensors refuses tensors that share memory, such as tied weights.
    plain = {
        name: tensor.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
        for name, tensor in tensors.items()
    }
    header = {"format": FORMAT, "spg": spg.__version__, "record": record}
    header["checksum"] = _checksum(plain, record)
    with atomic_write(file) as stream:
        stream.write(safetensors.torch.save(plain, {"spg": json.dumps(header)}))


def read_tensors(file: Path) -> tuple[dict[str, Tensor], Any]:
    try:
        with safetensors.safe_open(file, "pt") as stored:
            header = json.loads(stored.metadata()["spg"])
            check_format(header["format"], header["spg"], file)
            # Copies, because a view keeps the file mapped, and Windows then cannot replace it.
            tensors = {name: stored.get_tensor(name).clone() for name in stored.keys()}  # noqa: SIM118
        if header["checksum"] != _checksum(tensors, header["record"]):
            raise ValueError("its checksum does not match")
    except (safetensors.SafetensorError, ValueError, TypeError, KeyError) as error:
        raise SpgError(f"{file} is damaged ({error}); copy it again") from error
    return tensors, header["record"]


def _checksum(tensors: Mapping[str, Tensor], record: Any) -> int:
    checksum = zlib.crc32(json.dumps(record, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        checksum = zlib.crc32(f"{name}{list(tensor.shape)}".encode(), checksum)
        if tensor.numel():
            checksum = zlib.crc32(tensor.reshape(-1).view(torch.uint8).numpy().data, checksum)
    return checksum
