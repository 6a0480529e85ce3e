# Like hierlight-edge: MobileNetV4-Conv-S from ImageNet up to stride 16, then plain 3×3 convolutions: a short P5 for
# context, and a top-down neck. Classes and boxes are read straight from the neck.
scale: {depth: 1, width: 1, max_channels: 1024}
activation: relu
epsilon: 1.0e-5 # of batch normalisation, as the backbone was trained
# Apache-2.0. D1 has the largest maps, so leaving it as it is shortens a training step by a tenth.
pretrained: {repository: timm/mobilenetv4_conv_small.e2400_r224_in1k, through: P4, frozen: [D1]}
head: {direct: true, class_layers: 0}
layers:
  # Backbone
  D1: {block: Conv, channels: 32, kernel: 3, stride: 2}
  D2: {block: Conv, channels: 32, kernel: 3, stride: 2}
  P2: {block: Conv, channels: 32}
  D3: {block: Conv, channels: 96, kernel: 3, stride: 2}
  P3: {block: Conv, channels: 64}
  P4: {block: InvertedStage, channels: 96, stride: 2, units: [[5, 5, 3], [0, 3, 2], [0, 3, 2], [0, 3, 2], [0, 3, 2], [3, 0, 4]]}
  P5: {block: PlainStage, channels: 128, kernel: 3, stride: 2, repeats: 2}
  # Top-down
  O4: {block: PlainStage, from: [P5, P4], channels: 96}
  O3: {block: PlainStage, from: [O4, P3], channels: 64, repeats: 2}
  T3: {block: Conv, channels: 32}
  O2: {block: PlainStage, from: [T3, P2], channels: 32}
outputs: [O2, O3, O4]
