"""A developer's day: learning a repository, debugging, changing, reviewing and asking."""
