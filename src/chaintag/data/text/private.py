"""Tells which strings of a corpus a model must not store, since models are passed around."""

import re

_ADDRESS = re.compile(r"[^\W_][_.+-]?@[^\W_]|://\w|\bwww\.\w|(?<!\d)(?:\d{1,3}\.){3}\d", re.I)
_DIGIT = re.compile(r"\d")
_SHORTEST_PHONE_NUMBER = 7
# Such a number as 16,000,000 identifies nobody, nor does a word whose digits were made zeros.
_MOST_FIGURES_OF_ROUND_NUMBER = 2


def is_private(text: str) -> bool:
    """Whether a token has an e-mail, web or IP address, or the digits of a phone, card or ID."""
    if text.isalpha():
        return False
    digits = _DIGIT.findall(text)
    is_round = len(digits) - digits.count("0") <= _MOST_FIGURES_OF_ROUND_NUMBER
    return (len(digits) >= _SHORTEST_PHONE_NUMBER and not is_round) or bool(_ADDRESS.search(text))
