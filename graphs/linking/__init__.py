"""Finding a graph's nodes in text. Private."""
