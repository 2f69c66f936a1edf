"""Where the files that many tests read are."""

from pathlib import Path

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
TRAIN, DEV = str(EXAMPLES / "train.conll"), str(EXAMPLES / "dev.conll")
# A small model that is already trained.
STORED = ROOT / "tests" / "model" / "tiny"
# A tiny model of every kind, as the latest release stored them.
RELEASE_MODELS = max((ROOT / "tests" / "release").glob("format-*")) / "models"
