import pytest

from tenfold._src.wire import sorted_table


def test_a_copy_in_a_compressed_block_may_overlap_itself():
    assert sorted_table._decompress(b"\7\x08xab\1\2") == b"xababab"


@pytest.mark.parametrize("block", [b"\7\x08xab\1\4", b"\7\x08xab\1\0", b"\7\x08xab", b"\6\x08xab\1\2", b"\xff" * 9])
def test_a_damaged_compressed_block_is_refused(block):
    with pytest.raises(ValueError, match="compressed block is not valid"):
        sorted_table._decompress(block)


def test_a_compressed_block_is_refused_for_the_size_that_it_declares():
    with pytest.raises(ValueError, match="limit of 268435456 bytes"):
        sorted_table._decompress(b"\x81\x80\x80\x80\x01")
