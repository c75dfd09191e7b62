"""Runs a workspace's tests on a shadow, in the sandbox, by the command that the user allowed."""
