"""Step 4: goals, and the rules that meet them."""
