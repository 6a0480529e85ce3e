# The second run of hituav-edge, from the first.
architecture: hierlight-edge
size: 800
epochs: 100000
minutes: 97
clock: cpu
threads: 1
learning_rate: 0.0025
near: 0.1
seed: 1
turn: 0.4
paste: 0.5
weather: 0.05
anywhere: 0.2
trunk: trunk-imagenet
cascade_epochs: 20
licence: AGPL-3.0; trained on HIT-UAV (Suo et al., CC BY 4.0)
