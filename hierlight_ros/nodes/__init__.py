"""One thin lifecycle node per file."""
