class StoreError(Exception):
    """The message is for the user."""


class NewerFormatError(StoreError):
    """The file is left as it is."""
