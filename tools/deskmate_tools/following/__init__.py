"""Follows code by its syntax alone: from a call, a name or a stack frame to what it means."""
