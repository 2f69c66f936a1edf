import pytest

from chaintag.data.text.private import is_private


@pytest.mark.parametrize(
    "text",
    [
        *("ir@example.org", "IdaRoth@EXAMPLE", "<ir_@example.org>", "853-7906", "(713)853-7906"),
        *("4111111111111111", "DE89370400440532013000", "10.0.0.1", "https://example.org/?id=1"),
    ],
)
def test_an_identifier_is_private(text):
    assert is_private(text)


@pytest.mark.parametrize("text", ["Ida", "@", "e.g.", "1999", "16,000,000", "000-000-0000", ""])
def test_a_word_or_a_round_number_is_not(text):
    assert not is_private(text)
