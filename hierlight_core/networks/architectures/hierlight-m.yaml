# HierLight-YOLO-M
extends: hierlight-n
scale: {depth: 0.67, width: 0.75, max_channels: 768}
