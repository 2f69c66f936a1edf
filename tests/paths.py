"""Where the files that many tests read are."""

from pathlib import Path

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
TRAIN, DEV = str(EXAMPLES / "train.conll"), str(EXAMPLES / "dev.conll")
# A small model that is already trained.
STORED = ROOT / "tests" / "model" / "format-1"
# A tiny model of every kind.
RELEASE_MODELS = ROOT / "tests" / "release" / "format-1" / "models"
