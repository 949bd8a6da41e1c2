"""Checks, diagnoses and times a user's own functions. `client` is the way in.

Only `process` and the modules that it imports ever touch the user's code.
"""
