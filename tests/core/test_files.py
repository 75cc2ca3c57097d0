import gzip
import os
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from cat_bert import InputError
from cat_bert.core import files

TEXT = "José Martínez opened the café in 1990.\nIt’s on the square, and coffee costs €2.\n"
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]


@pytest.mark.parametrize("name", ["a.txt", "a.txt.gz"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_text_reads_the_same_however_windows_saved_it(tmp_path, encoding, name):
    data = TEXT.replace("\n", "\r\n").encode(encoding)
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    assert files.read_text(tmp_path / name, len(TEXT)) == TEXT
    assert list(files.read_lines(tmp_path / name)) == TEXT.splitlines(keepends=True)


@pytest.mark.parametrize(
    ("text", "encoding", "is_csv"),
    [
        ("Hall\t€40\nSize\t90 m²\n", "cp1252", False),
        ("Hall,€40\nSize,90 m²\n", "cp1252", True),
        (TEXT, "mac_roman", True),
        ("Лодку можно взять напрокат с апреля.", "cp1251", False),
        ("ボートは四月から借りられます。", "cp932", False),
        ("氏名,部署,内線\n山田太郎,営業部,101\n鈴木花子,経理部,102\n", "cp932", True),
        ("id,name\n1,ココア\n2,ソーダ\n", "cp932", True),
        ("商品,価格\nりんご,120\nみかん,80\n", "euc_jp", True),
        ("日期,金额\n" + "2031/1/2,370\n" * 30, "gbk", True),
        ("商品,價格\n蘋果,12\n香蕉,8\n", "big5", True),
        ("날짜,금액\n" + "2031/1/2,370\n" * 30, "euc_kr", True),
        ("Όνομα,Τιμή\nΜήλα,12\nΨωμί,3\n", "cp1253", True),
        ("Nimi,Päivä\nJääskeläinen,————\n", "cp1252", True),
    ],
)
def test_short_files_and_other_systems_files_are_read(text, encoding, is_csv):
    assert files.decode(text.encode(encoding), None, is_csv=is_csv) == text


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_pipe_reads_like_a_file(encoding):
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb"):
        with os.fdopen(writing, "wb") as pipe:
            pipe.write(TEXT.encode(encoding))
        assert files.read_text(Path(f"/dev/fd/{reading}")) == TEXT


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r")))
@example("ÀÉÎÕÜ àéîõü")
@example("<?xml encoding='windows-1252'?> José")
def test_valid_utf8_is_never_misread(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "utf8.txt"
    for encoding in ("utf-8", "utf-8-sig"):
        path.write_bytes(f"PAR1 {text}".encode(encoding))
        assert files.read_text(path) == f"PAR1 {text}"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (bytes(100), "binary"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "binary"),
        (b"PK\x03\x04\x14\0", "a zip archive"),
        (gzip.compress(b"text", mtime=0), "zipped with gzip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_binary_file_is_refused_by_name(tmp_path, data, cause):
    (tmp_path / "a.txt").write_bytes(data)
    with pytest.raises(InputError, match=f"a.txt: {cause}"):
        files.read_text(tmp_path / "a.txt")


def test_a_file_that_we_wrote_must_still_be_utf8(tmp_path):
    (tmp_path / "a.txt").write_bytes(TEXT.encode("cp1252"))
    with pytest.raises(InputError, match="a.txt: not UTF-8"):
        files.read_text(tmp_path / "a.txt", utf8_only=True)


def test_reading_stops_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 2_000_000)
    # Reading on to the end would find it cut off.
    (tmp_path / "a.gz").write_bytes(gzip.compress(b" " * 4_000_000)[:-20])
    with pytest.raises(InputError, match="a.gz: longer than the limit of 2 MB"):
        files.read_json_values(tmp_path / "a.gz")
    with pytest.raises(InputError, match="limit of 10 characters"):
        files.read_text(tmp_path / "a.gz", 10)
    with pytest.raises(InputError, match="a line is past the limit"):
        next(files.read_lines(tmp_path / "a.gz"))
