# The shipped model visdrone-n. docs/models.md says what it starts from.
architecture: hierlight-n
epochs: 100000
minutes: 118
clock: cpu
threads: 1
learning_rate: 0.003
turn: 0.1
paste: 1
weather: 0.08
anywhere: 0.2
near: 0.14
seed: 2
trunk: trunk-imagenet
cascade_epochs: 24
licence: AGPL-3.0; trained on VisDrone (reported as CC BY-NC-SA 3.0), so non-commercial
