"""Ranked search. Its index is a cache, kept outside the workspace."""
