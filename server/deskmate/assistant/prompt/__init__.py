"""What goes into a prompt, and its budget. No rule here reads the user's wording."""
