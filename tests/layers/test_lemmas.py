"""What a layer of lemmas keeps of its corpus."""

from chaintag.data.sentence import Sentence
from chaintag.data.tagset import TagSet
from chaintag.layers.lemmas import LemmaLayer
from chaintag.model import Layer

EMPTY_LAYER = Layer("lemma", "lemmas", TagSet.from_names(["_"]))
WENT = Sentence(("We", "went"), ("we", "go"))


def test_copies_of_a_sentence_count_once():
    known = LemmaLayer.fitted(EMPTY_LAYER, [WENT] * 3).lexicon["known"]
    assert known == [("we", "we", 1), ("went", "go", 1)]


def test_a_private_word_or_lemma_leaves_no_trace():
    private = Sentence(("Ida", "713-853-7906"), ("IdaRoth@EXAMPLE", "713-853-7906"))
    with_it, without = (LemmaLayer.fitted(EMPTY_LAYER, [WENT, *more]) for more in ([private], []))
    assert with_it.lexicon == without.lexicon
