"""The chat model on an OpenAI-compatible server that the user configured.

Prompts go to that address and no other, and the API key appears in no message.
"""
