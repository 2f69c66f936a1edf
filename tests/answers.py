"""Writes a tagger's answers as `tag` does."""

from chaintag.data.write.layout import OutputLayout
from chaintag.data.write.writing import tagged_texts, warn_of_lost_layers, write_tagged


def write_answers(pairs, out, *, to, layout=None):
    layout = layout or OutputLayout()
    warn_of_lost_layers(to, layout)
    write_tagged(tagged_texts(pairs, to=to, layout=layout, on_terminal=out.isatty()), out)
