"""Finds the next place for the kind of change that the user has just made. It asks no model."""
