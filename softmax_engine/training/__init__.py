"""Fits a model on any rung, with either solver."""
