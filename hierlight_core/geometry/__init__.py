"""Cameras and where they look."""
