"""Threads and facts on disk, and the part of them that fits a prompt.

A workspace's memory is its own, and a stored turn survives a crash.
"""
