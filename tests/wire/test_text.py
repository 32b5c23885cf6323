import codecs
import gzip

import pytest

from tenfold._src.wire.text import lines_of


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("lines", [[], ["é\n", "b"], ["é\r\n", "b\r\n"], ["é\r", "b\r"]])
def test_a_byte_order_mark_overrides_the_encoding(tmp_path, encoding, lines):
    (tmp_path / "text").write_bytes("".join(["\ufeff", *lines]).encode(encoding))
    assert list(lines_of(str(tmp_path / "text"), encoding="cp1252")) == lines


@pytest.mark.parametrize("data", [b"Zo\xeb", b"+/v8-", codecs.BOM_UTF8[:2] + b"a", b"\x00\xff\x81"])
def test_unmarked_bytes_are_never_reinterpreted(tmp_path, data):
    (tmp_path / "text").write_bytes(data)
    assert [line.encode(errors="surrogateescape") for line in lines_of(str(tmp_path / "text"))] == [data]


@pytest.mark.parametrize("length", [10, 9000, 300_000])
@pytest.mark.parametrize(("compression_type", "pack"), [("", bytes), ("GZIP", gzip.compress)])
def test_a_carriage_return_among_line_feeds_ends_no_line(tmp_path, length, compression_type, pack):
    (tmp_path / "text").write_bytes(pack(b"x" * length + b"\na\rb\n"))
    assert list(lines_of(str(tmp_path / "text"), compression_type))[1:] == ["a\rb\n"]
