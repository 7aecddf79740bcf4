"""Writing loses nothing, and leaves nothing stale."""

import errno
import os
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pytest

import spg
from spg.data import atomic_write, read_examples
from spg.model.outputs import output_stream
from spg_seq.tag_files import TagFormat

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


@linux
@pytest.mark.parametrize("name", ["/dev/fd/{}", "/proc/self/fd/{}", "/proc/thread-self/fd/{}"])
def test_an_open_file_is_appended_to(tmp_path, name):
    (file := tmp_path / "all.txt").write_text("old ")
    with file.open("ab") as held:
        (link := tmp_path / "link").symlink_to(name.format(held.fileno()))
        for path in name.format(held.fileno()), link:
            with atomic_write(path) as stream:
                stream.write(b"new ")
        held.write(b"end")
    assert file.read_text() == "old new new end"


@linux
@pytest.mark.parametrize("name", ["stdout", "stderr"])
def test_a_standard_stream_is_appended_to(tmp_path, name):
    (file := tmp_path / "all.txt").write_text("old ")
    code = f"from spg.data import *\nwith atomic_write('/dev/{name}') as s: s.write(b'new')"
    with file.open("ab") as held:
        subprocess.run([sys.executable, "-c", code], check=True, **{name: held})
    assert file.read_text() == "old new"


def test_standard_output_is_not_appended_to_the_input(tmp_path):
    (file := tmp_path / "in.txt").write_text("old")
    for source in file, tmp_path:
        refused = pytest.raises(spg.SpgError, match="goes into the input")
        with file.open("a") as held, redirect_stdout(held), refused, output_stream(None, source):
            pass


def test_the_next_write_removes_only_what_dead_processes_left(tmp_path):
    code = "import os\nfrom spg.data import *\nwith atomic_write(input()): os._exit(0)"
    with atomic_write(tmp_path / "under-way"):
        subprocess.run([sys.executable, "-c", code], input=bytes(tmp_path / "killed"), check=True)
        assert len(list(tmp_path.glob(".*.partial"))) == 2
        with atomic_write(tmp_path / "next"):
            pass
    assert sorted(path.name for path in tmp_path.iterdir()) == ["next", "under-way"]


@pytest.mark.parametrize(("refusals", "content"), [(2, "new"), (99, "old")])
def test_windows_waits_for_a_file_that_is_held(tmp_path, monkeypatch, refusals, content):
    (file := tmp_path / "out").write_text("old")
    replace, tries = Path.replace, iter(range(100))

    def held(self, target):
        if next(tries) < refusals:
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(self, target)

    monkeypatch.setattr(Path, "replace", held)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    monkeypatch.setattr(sys, "platform", "win32")
    try:
        with atomic_write(file) as stream:
            stream.write(b"new")
    except spg.SpgError as error:
        assert content == "old" and "close the program" in str(error)
    assert file.read_text() == content and list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize(("platform", "status"), [("win32", 0), ("linux", 2)])
def test_a_closed_pipe_on_windows_ends_quietly(tmp_path, monkeypatch, platform, status):
    from spg.cli import main

    def closed(arguments):
        raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))

    monkeypatch.setattr("spg.cli._dispatch", closed)
    monkeypatch.setattr(sys, "platform", platform)
    with (tmp_path / "out").open("w") as held, redirect_stdout(held):
        assert main([]) == status


@pytest.mark.parametrize("flags", [[], ["--keep"], ["--confidence"], ["--nbest", 1]])
def test_old_scores_do_not_survive(cli, parser, tmp_path, flags):
    old = '# rank = 2\n# log_prob = -9.0000\n# confidence = [["X", 0, 1, 0.5]]\n'
    row = "1\towl\t_\tNOUN\t_\t_\t0\troot\t_\t{}\n\n"
    (scored := tmp_path / "a").write_text(old + row.format("Confidence=0.11|UposConfidence=0.22"))
    (clean := tmp_path / "b").write_text(row.format("UposConfidence=0.22"))
    status, out, _ = cli("predict", parser, scored, *flags)
    assert status == 0 and "UposConfidence=0.22" in out
    assert out == cli("predict", parser, clean, *flags)[1]


def test_a_new_tag_outdates_only_its_own_confidence(tmp_path):
    row = "1\towl\t_\tX\t_\t_\t_\t_\t_\t{}LemmaConfidence=0.33\n\n"
    (file := tmp_path / "a").write_text(row.format("UposConfidence=0.22|"))
    [example] = read_examples(file, TagFormat())
    assert TagFormat().write(example, ["X"]) == row.format("")
