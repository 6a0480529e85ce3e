# The model edge-2h. Its detector has the 2 core-hours of the YOLO11n beside it: train it with `--only detector` under
# `torchrun --nproc-per-node 2`, and then add the cascade with `--only cascade --from`.
architecture: hierlight-edge
size: 1120
batch: 8
epochs: 100000
minutes: 60
clock: cpu
threads: 1
trunk: visdrone-n
cascade_epochs: 3
licence: AGPL-3.0; trained on VisDrone (reported as CC BY-NC-SA 3.0), so non-commercial
