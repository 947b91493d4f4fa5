"""From a model, however it is given, to upscaled arrays."""
