"""Changes that take no judgement, and so no model. They go by syntax, and resolve no name."""
