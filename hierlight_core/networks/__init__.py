"""Torch modules, and one small YAML file per architecture."""
