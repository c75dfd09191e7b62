"""A Jupyter notebook as it is searched and read: its cells, without their outputs."""

import json

from deskmate_tools.spans import encodable


def cells_of(name: str, text: str) -> str:
    """Any other file, and a notebook that does not parse, is its own text."""
    if not name.endswith(".ipynb"):
        return text
    try:
        cells = json.loads(text.removeprefix("\ufeff"))["cells"]
        shown = [f"# %% [{cell['cell_type']}]\n{''.join(cell['source'])}\n" for cell in cells]
    except (ValueError, LookupError, TypeError, RecursionError):
        return text
    return encodable("\n".join(shown))
