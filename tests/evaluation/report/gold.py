"""Writes gold files for reports."""

import json
from pathlib import Path


def write(name, *sentences):
    """A JSONL file. Each sentence is a list of (token, tag)."""
    records = ({"tokens": [w for w, _ in s], "tags": [t for _, t in s]} for s in sentences)
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))
    return name
