"""What a turn remembers, and the commands that show and change it."""
