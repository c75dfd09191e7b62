"""Gets a model: the catalog, the hub, downloads, and the import of other formats.

Nothing is downloaded without the user's yes, and nothing here talks to a model.
"""
