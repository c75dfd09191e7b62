"""Finds what a question needs before the model is called. Code decides, so it costs no tokens."""
