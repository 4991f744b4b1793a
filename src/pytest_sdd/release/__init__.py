"""What follows a verdict: waivers, the release gate, the confirmation of a merge, and metrics."""
