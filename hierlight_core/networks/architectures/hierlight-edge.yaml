# The edge variant: MobileNetV4-Conv-S from ImageNet without its last three units, and a top-down neck of plain 3×3
# convolutions, from which classes and boxes are read directly. It has no P2 level: a larger input is the better buy.
scale: {depth: 1, width: 1, max_channels: 1024}
activation: relu
epsilon: 1.0e-5 # of batch normalisation, as the backbone was trained
# Apache-2.0. D1 has the largest maps, so leaving it as it is shortens a training step by a tenth.
pretrained: {repository: timm/mobilenetv4_conv_small.e2400_r224_in1k, through: P5, frozen: [D1]}
direct_head: true
layers:
  # Backbone
  D1: {block: Conv, channels: 32, kernel: 3, stride: 2}
  D2: {block: Conv, channels: 32, kernel: 3, stride: 2}
  P2: {block: Conv, channels: 32}
  D3: {block: Conv, channels: 96, kernel: 3, stride: 2}
  P3: {block: Conv, channels: 64}
  P4: {block: InvertedStage, channels: 96, stride: 2, units: [[5, 5, 3], [0, 3, 2], [0, 3, 2], [0, 3, 2], [0, 3, 2], [3, 0, 4]]}
  P5: {block: InvertedStage, channels: 128, stride: 2, units: [[3, 3, 6], [5, 5, 4], [0, 5, 4], [0, 5, 3]]}
  # Top-down
  O4: {block: PlainStage, from: [P5, P4], channels: 96, repeats: 2}
  O3: {block: PlainStage, from: [O4, P3], channels: 64, repeats: 2}
outputs: [O3, O4]
