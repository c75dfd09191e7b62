"""The terminal front. It has no logic of its own, and imports what a command needs lazily."""
