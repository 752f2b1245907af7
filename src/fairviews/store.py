"""Saved models: a zip of one JSON document and `.npy` arrays. See docs/model-format.md."""
