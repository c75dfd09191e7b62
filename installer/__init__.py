"""What install.py does. It runs before anything is installed, on Python 3.8 or later."""
