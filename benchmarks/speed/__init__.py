"""Deskmate against llama-server: python -m benchmarks.speed LLAMA_SERVER [--only ROW …]"""
