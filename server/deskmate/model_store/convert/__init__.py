"""Converts a safetensors checkpoint to GGUF, without torch and one tensor at a time."""
