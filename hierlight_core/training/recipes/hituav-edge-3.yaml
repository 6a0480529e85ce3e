# The last run of hituav-edge, from the second: short, slow and with mild augmentation.
architecture: hierlight-edge
size: 800
epochs: 100000
minutes: 7
clock: cpu
threads: 1
learning_rate: 0.0006
min_zoom: 0.8
max_zoom: 1.3
mosaic: 0.2
turn: 0.1
paste: 0.2
colour: 0.2
weather: 0.02
anywhere: 0.2
seed: 2
licence: AGPL-3.0; trained on HIT-UAV (Suo et al., CC BY 4.0)
