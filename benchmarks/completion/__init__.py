"""Inline completion against llama-server, as llama.vim drives it."""
