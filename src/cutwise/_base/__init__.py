"""What every step shares: errors, result types, option checks and plumbing."""
