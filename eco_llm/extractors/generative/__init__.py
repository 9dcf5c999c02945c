"""Language models that point at opinions: prompts, answer formats, constraints and engines."""
