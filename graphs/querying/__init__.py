"""Small queries on a graph: what they are, their answers, and how they read in words and in SPARQL. Private."""
