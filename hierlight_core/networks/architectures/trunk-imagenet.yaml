# A trunk for the cascade where labels are few: MobileNetV4-Conv-S up to stride 16, from ImageNet.
# A tight crop scores about 1 AP50 more than one with a context of 1.5: the object spans more cells.
crop: {side: 64, context: 1.15, stretch: 0.5}
scale: {depth: 1, width: 1, max_channels: 1024}
activation: relu
epsilon: 1.0e-5
pretrained: {repository: timm/mobilenetv4_conv_small.e2400_r224_in1k, through: P4, frozen: [D1]} # Apache-2.0
layers:
  D1: {block: Conv, channels: 32, kernel: 3, stride: 2}
  D2: {block: Conv, channels: 32, kernel: 3, stride: 2}
  P2: {block: Conv, channels: 32}
  D3: {block: Conv, channels: 96, kernel: 3, stride: 2}
  P3: {block: Conv, channels: 64}
  P4: {block: InvertedStage, channels: 96, stride: 2, units: [[5, 5, 3], [0, 3, 2], [0, 3, 2], [0, 3, 2], [0, 3, 2], [3, 0, 4]]}
outputs: [P3, P4]
