class ToolError(Exception):
    """A request that cannot be met. The message is for the model or the user."""
