import errno
import os

import pytest

import spg


def triple(number):
    return 3 * number


def cache_hits():
    """Call the kernel as a new process would."""
    kernel = spg.compiled(triple)
    assert kernel(2) == 6
    return kernel.stats.cache_hits.total()


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))


@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("damage", [lambda data: data[:-40], lambda data: bytes(len(data))])
def test_a_damaged_cache_is_written_again(tmp_path, files, damage):
    assert [cache_hits(), cache_hits()] == [0, 1]
    [file] = tmp_path.rglob(files)
    file.write_bytes(damage(file.read_bytes()))
    assert [cache_hits(), cache_hits()] == [0, 1]


def test_a_full_disk_stops_nothing_and_leaves_no_stale_code(tmp_path, monkeypatch):
    assert spg.compiled(triple)(0.5) == 1.5
    next(tmp_path.rglob("*.nbi")).unlink()  # As a new source would, this orphans the code.

    def replace_small_files(source, target, replace=os.replace):
        if target.endswith(".nbc"):
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, target)

    monkeypatch.setattr("os.replace", replace_small_files)
    assert [cache_hits(), cache_hits()] == [0, 0]
