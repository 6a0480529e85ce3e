# HierLight-YOLO-N. Channels and repeats are given before scaling, as in YOLOv8.
scale: {depth: 0.33, width: 0.25, max_channels: 1024}
activation: silu
layers:
  # Backbone
  D1: {block: Conv, channels: 64, kernel: 3, stride: 2}
  D2: {block: Conv, channels: 128, kernel: 3, stride: 2}
  P2: {block: C2f, channels: 128, repeats: 3, shortcut: true}
  D3: {block: Conv, channels: 256, kernel: 3, stride: 2}
  P3: {block: C2f, channels: 256, repeats: 6, shortcut: true}
  D4: {block: Conv, channels: 512, kernel: 3, stride: 2}
  P4: {block: C2f, channels: 512, repeats: 6, shortcut: true}
  D5: {block: LDown, channels: 1024, stride: 2}
  S5: {block: IRDCB, channels: 1024, repeats: 3}
  P5: {block: SPPF, channels: 1024}
  # HEPAN: channel compression
  H2: {block: Conv, from: [P2], channels: 128}
  H3: {block: Conv, from: [P3], channels: 256}
  H4: {block: Conv, from: [P4], channels: 512}
  H5: {block: Conv, from: [P5], channels: 512}
  # HEPAN: top-down
  F4: {block: IRDCB, from: [H5, H4], channels: 512, repeats: 3}
  T4: {block: Conv, channels: 512}
  F3: {block: C2f, from: [T4, H3], channels: 256, repeats: 3}
  T3: {block: Conv, channels: 256}
  O2: {block: C2f, from: [T3, H2], channels: 128, repeats: 3}
  # HEPAN: bottom-up, with dense skip connections
  B3: {block: Conv, channels: 128, kernel: 3, stride: 2}
  O3: {block: C2f, from: [B3, T3, H3], channels: 256, repeats: 3}
  B4: {block: Conv, channels: 256, kernel: 3, stride: 2}
  O4: {block: IRDCB, from: [B4, T4, H4], channels: 512, repeats: 3}
  B5: {block: Conv, channels: 512, kernel: 3, stride: 2}
  O5: {block: IRDCB, from: [B5, H5, P5], channels: 1024, repeats: 3}
outputs: [O2, O3, O4, O5]
