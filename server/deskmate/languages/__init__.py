"""The client of language servers, which judge names and types.

A server sees only the shadow. Where there is none, the answer is `UnavailableError`, never a guess.
"""
