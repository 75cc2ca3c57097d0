import errno
import os
from pathlib import Path

import pytest

from cat_bert.core.storage import writing
from cat_bert.errors import RunError


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_permissions_but_not_its_age(tmp_path, mode):
    path = tmp_path / "out"
    path.write_text("old")
    path.chmod(mode)
    os.utime(path, (0, 0))
    writing.write_text(path, "new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", mode)
    assert path.stat().st_mtime > 0


@pytest.mark.parametrize("mode", ["a", "w"])
def test_an_open_file_is_written_from_where_it_stands(tmp_path, mode):
    with (tmp_path / "log").open(mode) as log:
        (tmp_path / "link").symlink_to(f"/dev/fd/{log.fileno()}")
        print("one", file=log, flush=True)
        writing.write_text(Path(f"/dev/fd/{log.fileno()}"), "two\n")
        writing.write_text(tmp_path / "link", "three\n")
        print("four", file=log)
    assert (tmp_path / "log").read_text() == "one\ntwo\nthree\nfour\n"


def test_a_named_pipe_stays_a_pipe(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        writing.write_text(path, "é")
        assert (pipe.read(), path.is_fifo()) == ("é".encode(), True)


def test_a_file_that_is_a_mount_point_is_written_in_place(tmp_path, monkeypatch):
    def busy(self, target):
        raise OSError(errno.EBUSY, "Device or resource busy")

    (path := tmp_path / "out").write_text("old")
    monkeypatch.setattr(Path, "replace", busy)
    writing.write_text(path, "new")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("new", [path])


def test_filling_a_folder_fails_whole_and_spares_what_others_put_there(tmp_path):
    with pytest.raises(RunError, match="b has appeared"), writing.filling(tmp_path, "b") as partial:
        for path in (partial / "a", partial / "b", tmp_path / "b"):
            writing.write_text(path, path.parent.name)
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("b", tmp_path.name)]
