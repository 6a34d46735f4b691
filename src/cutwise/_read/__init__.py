"""Step 1: turn containers and files into validated cases."""
