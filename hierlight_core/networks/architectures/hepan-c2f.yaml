# C2f in place of IRDCB
extends: hepan-irdcb
layers:
  S5: {block: C2f, channels: 1024, repeats: 3, shortcut: true}
  F4: {block: C2f, from: [H5, H4], channels: 512, repeats: 3}
  O4: {block: C2f, from: [B4, T4, H4], channels: 512, repeats: 3}
  O5: {block: C2f, from: [B5, H5, P5], channels: 1024, repeats: 3}
