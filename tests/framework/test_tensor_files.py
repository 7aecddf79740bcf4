import tracemalloc

import pytest
import safetensors.torch
import torch

from spg.model.tensor_files import read_tensors, write_tensors


def test_the_library_reads_what_was_written_whatever_the_layout(tmp_path):
    matrix = torch.arange(12.0).view(3, 4).requires_grad_()
    tensors = {
        "matrix": matrix,
        "tied": matrix,
        "transposed": matrix.T,
        "column": matrix[:, 1],
        "lone": matrix[:1, 2],
        "scalar": torch.tensor(2.5, dtype=torch.float64),
        "empty": torch.zeros(2, 0),
        "flags": torch.tensor([True, False, True]),
        "größe": torch.tensor([1.5], dtype=torch.bfloat16),
        "counts": torch.tensor([2**40, -1]),
    }
    write_tensors(file := tmp_path / "all.safetensors", tensors, {"epoch": 3})
    ours, record = read_tensors(file)
    assert record == {"epoch": 3}
    for found in (ours, safetensors.torch.load(file.read_bytes())):
        torch.testing.assert_close(found, tensors, rtol=0, atol=0)


def test_writing_makes_no_copy_of_the_file_in_memory(tmp_path):
    tensors = {str(number): torch.ones(250_000) for number in range(8)}
    tracemalloc.start()
    write_tensors(tmp_path / "large.safetensors", tensors, None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < tensors["0"].nbytes


def test_a_file_gets_the_usual_mode_and_a_failed_write_leaves_the_old_one(tmp_path):
    resource = pytest.importorskip("resource")
    (usual := tmp_path / "usual").touch()
    write_tensors(file := tmp_path / "weights", {"a": torch.ones(2)}, "old")
    assert file.stat().st_mode == usual.stat().st_mode
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, before[1]))
    try:
        with pytest.raises(OSError, match="File too large") as raised:
            write_tensors(file, {"a": torch.ones(10**6)}, "new")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert raised.value.filename == str(file) and read_tensors(file)[1] == "old"
    assert sorted(tmp_path.iterdir()) == [usual, file]
