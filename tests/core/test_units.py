import pytest

from orunbase.core import units

pytestmark = pytest.mark.one_database


@pytest.mark.parametrize(
    ("byte_count", "text"),
    [
        (0, "0 bytes"),
        (1, "1 byte"),
        (1023, "1023 bytes"),
        (1024, "1.0 KiB"),
        (2**20 - 1, "1.0 MiB"),
        (3 * 2**29, "1.5 GiB"),
        (2**50, "1024.0 TiB"),
    ],
)
def test_a_size_names_its_binary_unit_and_reads_back(byte_count, text):
    assert units.rounded_size(byte_count) == text
    assert units.parse_size(text) == pytest.approx(byte_count, rel=0.001)
    assert units.parse_size(units.exact_size(byte_count)) == byte_count
