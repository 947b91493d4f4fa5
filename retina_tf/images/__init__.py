"""Image files: pixels plus metadata."""
