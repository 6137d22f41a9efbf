"""Joining and correcting graphs, between reading them and compiling them."""
