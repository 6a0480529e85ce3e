# The edge variant: MobileNetV4-Conv-S from ImageNet under a narrow HEPAN, with ReLU and no head on P5.
scale: {depth: 1, width: 1, max_channels: 1024}
activation: relu
epsilon: 1.0e-5 # of batch normalisation, as the backbone was trained
pretrained: {repository: timm/mobilenetv4_conv_small.e2400_r224_in1k, through: P5} # Apache-2.0
head: {box_channels: 32, class_layers: 1, separable: true}
layers:
  # Backbone
  D1: {block: Conv, channels: 32, kernel: 3, stride: 2}
  D2: {block: Conv, channels: 32, kernel: 3, stride: 2}
  P2: {block: Conv, channels: 32}
  D3: {block: Conv, channels: 96, kernel: 3, stride: 2}
  P3: {block: Conv, channels: 64}
  P4: {block: InvertedStage, channels: 96, stride: 2, units: [[5, 5, 3], [0, 3, 2], [0, 3, 2], [0, 3, 2], [0, 3, 2], [3, 0, 4]]}
  P5: {block: InvertedStage, channels: 128, stride: 2, units: [[3, 3, 6], [5, 5, 4], [0, 5, 4], [0, 5, 3], [0, 3, 4], [0, 3, 4]]}
  # Channel compression
  H2: {block: Conv, from: [P2], channels: 16}
  H3: {block: Conv, from: [P3], channels: 48}
  H4: {block: Conv, from: [P4], channels: 96}
  H5: {block: Conv, from: [P5], channels: 96}
  # Top-down
  F4: {block: IRDCB, from: [H5, H4], channels: 96}
  T4: {block: Conv, channels: 64}
  F3: {block: C2f, from: [T4, H3], channels: 64}
  T3: {block: Conv, channels: 32}
  O2: {block: C2f, from: [T3, H2], channels: 32}
  # Bottom-up
  B3: {block: LDown, channels: 32, stride: 2}
  O3: {block: IRDCB, from: [B3, T3, H3], channels: 64}
  B4: {block: LDown, channels: 64, stride: 2}
  O4: {block: IRDCB, from: [B4, T4, H4], channels: 96}
outputs: [O2, O3, O4]
