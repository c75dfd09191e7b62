"""The language server. Only this package knows LSP's types and position encodings.

It answers `initialize` before LangChain or a model loads, and no handler waits on either.
"""
