"""What one attempt leaves behind."""
