"""The name under which the first release's pickled estimators hold their model."""

from chaintag.features.dicts.model import FeatureDictModel as Model

__all__ = ["Model"]
