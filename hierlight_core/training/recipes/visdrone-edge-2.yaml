# The last run but one of visdrone-edge, which changes to large crops.
architecture: hierlight-edge
size: 1536
crop: 640
batch: 4
epochs: 100000
minutes: 14
clock: cpu
threads: 1
learning_rate: 0.0007
turn: 0.1
paste: 3
weather: 0.08
anywhere: 0.2
near: 0.14
seed: 4
trunk: trunk-imagenet
cascade_epochs: 24
licence: AGPL-3.0; trained on VisDrone (reported as CC BY-NC-SA 3.0), so non-commercial
