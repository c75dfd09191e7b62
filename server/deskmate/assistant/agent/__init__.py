"""The profile for a capable model: it decides what to do. No rule here reads the user's wording."""
