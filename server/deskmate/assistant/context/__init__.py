"""What goes into a prompt, and the calls that carry it. No rule here reads the user's wording."""
