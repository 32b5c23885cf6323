import pytest

from tenfold._src.wire.paths import local_path


@pytest.mark.parametrize(
    ("given", "path"),
    [("file:///a/", "/a/"), ("file://localhost/a", "/a"), ("/a::b", "/a::b"), ("~/a", "~/a"), ("a/b://c", "a/b://c")],
)
def test_a_path_loses_its_file_scheme_and_nothing_else(given, path):
    assert local_path(given) == path
