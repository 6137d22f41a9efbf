"""The page on one answer. Private."""
