"""Failures that a user is meant to read: one line, with the cause and the cure."""


class DeskmateError(Exception):
    """Something went wrong that is not a bug of ours."""


class UsageError(DeskmateError):
    """The request or a setting is wrong."""


class PromptTooLongError(DeskmateError):
    """The model refused a prompt for its length. The caller may trim it and try again."""


class ToolsUnsupportedError(DeskmateError):
    """The server, as it was started, takes no tools. The model leaves them out from now on."""


class CannotFillError(UsageError):
    """The model or server cannot complete code, and trying again will not help."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]} Completion needs a model such as granite-4.0-350m or "
            "qwen2.5-coder-1.5b: run `deskmate completion`, or set `completion_model`."
        )
