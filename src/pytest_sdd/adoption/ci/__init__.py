"""One CI job from end to end: fetch the change, build its environment, and find its approval."""
