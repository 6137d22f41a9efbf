"""Graph files and dictionaries, read into triples. Private."""
