"""How a model writes its thoughts and tool calls, as learnt from its chat template."""
