"""The default method, a stage a file."""
