"""Tools that the model may call, and the view of a workspace that they share.

Nothing here writes to the workspace or reads outside it.
"""
