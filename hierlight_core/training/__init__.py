"""Trainers and export: the only package that uses Ultralytics."""

import os

import torch  # noqa: F401  Ultralytics would limit torch to one thread if it were imported first.

# Unless told otherwise before its import, Ultralytics sends analytics and installs packages.
os.environ["YOLO_OFFLINE"] = "true"
os.environ["YOLO_AUTOINSTALL"] = "false"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # and ONNX Runtime, whose quantiser is used here, reports too
os.environ.setdefault("YOLO_VERBOSE", "false")
