"""The door for Spark DataFrames."""
