"""Masks tokens, passwords and keys in what is sent to a server, and restores them in its reply.

The secrets that it remembers for that are never written anywhere.
"""
