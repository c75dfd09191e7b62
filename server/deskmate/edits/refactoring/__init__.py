"""Changes that take no judgement, and so no model. They are made in a `Project`, not in files."""
