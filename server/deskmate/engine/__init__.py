"""The engine: one process that holds a model for every editor window and command.

Only this package imports llama_cpp, and only in processes of its own, so a native crash never
takes a server down. Other packages use `client` and `messages`, which load no native code.
"""
