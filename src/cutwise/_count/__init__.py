"""Step 2: put the cases in score order, once, as ranges that statistics fold over."""
