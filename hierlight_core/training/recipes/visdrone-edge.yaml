# The shipped model visdrone-edge. Its detector has the budget of the YOLO11n in benchmarks/, so train it with
# `--only detector`, and then add the cascade with `--only cascade --from`.
architecture: hierlight-edge
epochs: 100000
minutes: 120
clock: cpu
threads: 1
trunk: visdrone-n
cascade_epochs: 3
licence: AGPL-3.0; trained on VisDrone (reported as CC BY-NC-SA 3.0), so non-commercial
