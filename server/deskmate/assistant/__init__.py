"""A turn, from the user's text to a stored and cited answer, or a proposal.

A prompt always fits the model's window, and the user is told what was left out of it.
"""
