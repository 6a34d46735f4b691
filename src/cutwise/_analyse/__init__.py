"""Step 3: rates, curves, areas and their uncertainty, as free functions over counts."""
