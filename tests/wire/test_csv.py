import pytest

import tenfold as tf
from tenfold._src.wire.csv import Format, split_record


@pytest.mark.parametrize(
    ("record", "fields"),
    [(b"", []), (b",", [b"", b""]), (b'"a,""b""\r\n",\xff', [b'a,"b"\r\n', b"\xff"]), (b'"",', [b"", b""])],
)
def test_a_record_is_split_at_separators_outside_quotes(record, fields):
    assert split_record(record, b",", quoted=True) == fields


def test_a_field_of_a_record_may_be_long():
    assert split_record(b'"%b"' % (b"x" * 200_000), b",", quoted=True) == [b"x" * 200_000]


@pytest.mark.parametrize("record", [b'1,a"b', b'1,"a"b', b'1,"a', b"1,a\n"])
def test_a_record_with_a_stray_quote_or_line_break_is_refused(record):
    with pytest.raises(tf.errors.InvalidArgumentError, match="Field 1 has a stray quote"):
        split_record(record, b",", quoted=True)


def test_only_unquoted_space_is_a_blank_line(tmp_path):
    (tmp_path / "table").write_bytes(b'a\n\n  \n" "\n""\n"\n"\n\t\n')
    rows = Format("\t", quoted=True, missing="", header=False, encoding="utf-8").rows(str(tmp_path / "table"), "")
    assert [row[:2] for row in rows] == [(1, ["a"]), (4, [" "]), (5, [""]), (6, ["\n"]), (8, ["", ""])]
