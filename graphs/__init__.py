"""Holds a graph, and finds things in it. Private: use the names that `tellapart` exports."""
