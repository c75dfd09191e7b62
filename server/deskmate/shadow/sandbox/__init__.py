"""Confines a program: bubblewrap on Linux, Seatbelt on macOS.

What runs here reads only the system and what it is given, and reaches no network.
"""
