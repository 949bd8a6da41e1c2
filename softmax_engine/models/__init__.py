"""The models: a folder a model, a file a rung. `catalogue` finds them."""
