"""Watching a rule batch after batch, with an alarm that is rarely ever false."""
