"""All the guessing about a file, as named rules. `format.describe` runs them.

They end in one `Description`. Three kinds of rule cannot be settled from a file's first lines,
so parsers ask them as they go: `structure.is_comment` for a line that starts with #, `fields` for
each JSON record, and `offsets` once all the texts with spans are read. No rule imports a parser.
"""
