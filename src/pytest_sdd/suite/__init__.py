"""The suite guard: comparison, replay and witness."""
