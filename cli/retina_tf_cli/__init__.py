"""The retina-tf command line."""
