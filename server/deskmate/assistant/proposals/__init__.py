"""The pending change: its working copy and its checks. Nothing here writes to a workspace."""
