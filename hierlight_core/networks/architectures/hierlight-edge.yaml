# The edge variant: MobileNetV4-Conv-S from ImageNet up to stride 16, a short P5 for context, and a top-down neck.
scale: {depth: 1, width: 1, max_channels: 1024}
activation: relu
epsilon: 1.0e-5 # of batch normalisation, as the backbone was trained
pretrained: {repository: timm/mobilenetv4_conv_small.e2400_r224_in1k, through: P4} # Apache-2.0
head: {box_channels: 32, class_layers: 1, separable: true}
layers:
  # Backbone
  D1: {block: Conv, channels: 32, kernel: 3, stride: 2}
  D2: {block: Conv, channels: 32, kernel: 3, stride: 2}
  P2: {block: Conv, channels: 32}
  D3: {block: Conv, channels: 96, kernel: 3, stride: 2}
  P3: {block: Conv, channels: 64}
  P4: {block: InvertedStage, channels: 96, stride: 2, units: [[5, 5, 3], [0, 3, 2], [0, 3, 2], [0, 3, 2], [0, 3, 2], [3, 0, 4]]}
  P5: {block: InvertedStage, channels: 128, stride: 2, units: [[3, 3, 3], [0, 5, 3]]}
  # Top-down
  O4: {block: IRDCB, from: [P5, P4], channels: 96}
  T4: {block: Conv, channels: 64}
  O3: {block: C2f, from: [T4, P3], channels: 64}
  T3: {block: Conv, channels: 32}
  O2: {block: Conv, from: [T3, P2], channels: 32}
outputs: [O2, O3, O4]
