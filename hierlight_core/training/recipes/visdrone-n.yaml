# The shipped model visdrone-n
architecture: hierlight-n
epochs: 124
trunk: trunk-imagenet
cascade_epochs: 32
licence: AGPL-3.0; trained on VisDrone (reported as CC BY-NC-SA 3.0), so non-commercial
