# The first run of hituav-edge. It starts from ImageNet, so that none of VisDrone's terms apply.
architecture: hierlight-edge
size: 800
epochs: 100000
minutes: 142
clock: cpu
threads: 1
turn: 0.4
paste: 0.5
weather: 0.05
anywhere: 0.2
trunk: trunk-imagenet
cascade_epochs: 20
licence: AGPL-3.0; trained on HIT-UAV (Suo et al., CC BY 4.0)
