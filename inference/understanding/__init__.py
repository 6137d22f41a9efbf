"""From an open question to the query that it asks. Private."""
