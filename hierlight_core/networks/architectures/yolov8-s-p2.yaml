# The baseline with a P2 head, and so the paper's PANet
extends: yolov8-s
layers:
  O2: {block: C2f, from: [T3, P2], channels: 128, repeats: 3}
  B3: {block: Conv, from: [O2], channels: 128, kernel: 3, stride: 2}
  O3: {block: C2f, from: [B3, T3], channels: 256, repeats: 3}
  B4: {block: Conv, from: [O3], channels: 256, kernel: 3, stride: 2}
outputs: [O2, O3, O4, O5]
