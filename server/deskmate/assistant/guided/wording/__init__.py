"""Every rule that reads the user's wording. The rest of Deskmate sees only `Intent`."""
