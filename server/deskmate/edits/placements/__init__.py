"""For each kind of edit: how little to ask the model for, and where its reply goes."""
