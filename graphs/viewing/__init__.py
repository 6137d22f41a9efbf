"""Looking into a stored graph, and taking it away."""
