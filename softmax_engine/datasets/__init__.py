"""The data that users can train on."""
