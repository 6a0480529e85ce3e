# The detector paper's baseline
scale: {depth: 0.33, width: 0.5, max_channels: 1024}
activation: silu
layers:
  D1: {block: Conv, channels: 64, kernel: 3, stride: 2}
  D2: {block: Conv, channels: 128, kernel: 3, stride: 2}
  P2: {block: C2f, channels: 128, repeats: 3, shortcut: true}
  D3: {block: Conv, channels: 256, kernel: 3, stride: 2}
  P3: {block: C2f, channels: 256, repeats: 6, shortcut: true}
  D4: {block: Conv, channels: 512, kernel: 3, stride: 2}
  P4: {block: C2f, channels: 512, repeats: 6, shortcut: true}
  D5: {block: Conv, channels: 1024, kernel: 3, stride: 2}
  S5: {block: C2f, channels: 1024, repeats: 3, shortcut: true}
  P5: {block: SPPF, channels: 1024}
  T4: {block: C2f, from: [P5, P4], channels: 512, repeats: 3}
  T3: {block: C2f, from: [T4, P3], channels: 256, repeats: 3}
  B4: {block: Conv, channels: 256, kernel: 3, stride: 2}
  O4: {block: C2f, from: [B4, T4], channels: 512, repeats: 3}
  B5: {block: Conv, channels: 512, kernel: 3, stride: 2}
  O5: {block: C2f, from: [B5, P5], channels: 1024, repeats: 3}
outputs: [T3, O4, O5]
