# HierLight-YOLO-S
extends: hierlight-n
scale: {depth: 0.33, width: 0.5, max_channels: 1024}
