"""Run a model. This package never imports torch."""
