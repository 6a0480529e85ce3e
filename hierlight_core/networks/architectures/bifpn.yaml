# PANet with BiFPN's links from the backbone to the way up, and its learnt weights on every fusion
extends: yolov8-s-p2
weighted_fusion: true
layers:
  O3: {block: C2f, from: [B3, T3, P3], channels: 256, repeats: 3}
  O4: {block: C2f, from: [B4, T4, P4], channels: 512, repeats: 3}
