"""What files import from each other, in Python, JavaScript and TypeScript.

Only syntax is read. Where that cannot tell, the answer is "unknown", and never a guess.
"""
