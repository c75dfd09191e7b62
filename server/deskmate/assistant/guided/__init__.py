"""The profile for a weak model: the server reads one `Intent`, and follows a fixed chain.

Every rule about the user's wording is in `wording/`. Without this package, the agent still works.
"""
