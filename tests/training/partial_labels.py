"""Makes partly labelled corpora for tests."""

from dataclasses import replace


def keeping(sentence, keep, filler="O"):
    """The sentence with only the entities that `keep` accepts."""
    tags = list(sentence.tags)
    for entity in sentence.entities:
        if not keep(entity):
            tags[entity.start : entity.end] = [filler] * (entity.end - entity.start)
    return replace(sentence, tags=tuple(tags))
