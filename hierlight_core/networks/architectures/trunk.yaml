# The cascade's default trunk: the first seven layers of YOLO11n's backbone, read at three depths.
crop: {side: 32, context: 1.5, stretch: 1.0}
scale: {depth: 0.5, width: 0.25, max_channels: 1024}
activation: silu
layers:
  D1: {block: Conv, channels: 64, kernel: 3, stride: 2}
  D2: {block: Conv, channels: 128, kernel: 3, stride: 2}
  P2: {block: C3k2, channels: 256, repeats: 2, share: 0.25}
  D3: {block: Conv, channels: 256, kernel: 3, stride: 2}
  P3: {block: C3k2, channels: 512, repeats: 2, share: 0.25}
  D4: {block: Conv, channels: 512, kernel: 3, stride: 2}
  P4: {block: C3k2, channels: 512, repeats: 2}
outputs: [P2, P3, P4]
