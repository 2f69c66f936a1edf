"""File formats: `table` lists them, `sniff` describes a file, and a parser follows that."""
