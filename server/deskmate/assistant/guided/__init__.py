"""The profile for a weak model: it makes one choice, and a fixed chain follows.

Nothing here reads the user's wording. Without this package, the agent still works.
"""
