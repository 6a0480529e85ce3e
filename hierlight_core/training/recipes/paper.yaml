# The detector paper's recipe: whole 640-pixel images, Adam, 600 epochs, patience 20. It needs a GPU.
# What the paper leaves out follows YOLOv8's defaults: batch 16, mosaic always, zoom 0.5 to 1.5, no class balance.
size: 640
crop: 640
batch: 16
epochs: 600
patience: 20
optimizer: adam
learning_rate: 0.001
weight_decay: 0.0005
min_zoom: 0.5
max_zoom: 1.5
mosaic: 1.0
balance: 0.0
