"""The tools that the model is offered. Each call is run, or refused in words."""
