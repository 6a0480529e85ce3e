# IRDCB with n = 2 depthwise filters and expansion t = 4
extends: hepan-irdcb
layers:
  S5: {block: IRDCB, channels: 1024, repeats: 3, filters: 2, expansion: 4}
  F4: {block: IRDCB, from: [H5, H4], channels: 512, repeats: 3, filters: 2, expansion: 4}
  O4: {block: IRDCB, from: [B4, T4, H4], channels: 512, repeats: 3, filters: 2, expansion: 4}
  O5: {block: IRDCB, from: [B5, H5, P5], channels: 1024, repeats: 3, filters: 2, expansion: 4}
