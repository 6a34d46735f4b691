"""Step 5: the command line, charts and the report."""
