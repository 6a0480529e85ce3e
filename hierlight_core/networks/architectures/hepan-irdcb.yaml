# HierLight-S without LDown
extends: hierlight-s
layers:
  D5: {block: Conv, channels: 1024, kernel: 3, stride: 2}
