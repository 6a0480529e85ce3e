# The last run of visdrone-edge, under `torchrun --nproc-per-node 2`. Its cascade had `--seed 6`.
architecture: hierlight-edge
size: 1536
crop: 640
batch: 4
epochs: 100000
minutes: 60
clock: cpu
threads: 1
learning_rate: 0.0015
turn: 0.1
paste: 3
weather: 0.08
anywhere: 0.2
near: 0.14
seed: 5
trunk: trunk-imagenet
cascade_epochs: 24
licence: AGPL-3.0; trained on VisDrone (reported as CC BY-NC-SA 3.0), so non-commercial
