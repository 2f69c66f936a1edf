import pytest

import chaintag
from tests.paths import RELEASE_MODELS


@pytest.mark.parametrize(
    ("layers", "cause"), [("upos,upos", "a layer is named twice"), ("upos,", "a name is empty")]
)
def test_a_bad_list_of_layers_is_blamed_on_its_own_flag(layers, cause):
    with pytest.raises(chaintag.ChaintagError, match=f"^--layers {layers}: {cause}"):
        chaintag.load(RELEASE_MODELS / "layered", layers=layers)
