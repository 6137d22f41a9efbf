"""Subgraphs, paths and passages for many questions at once."""
