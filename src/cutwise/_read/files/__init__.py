"""One reader for every file format: `opening` finds the table and `dataset` validates it."""
