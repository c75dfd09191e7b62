"""A change under `guided`: code finds the places, and the model writes one narrow edit for each."""
