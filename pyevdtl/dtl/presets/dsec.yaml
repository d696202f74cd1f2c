# DSEC-Semantic, which the paper does not use. It needs frames that are aligned to the events.
model: {backbone: resnet101.tv_in1k, classes: dsec}
crop: [440, 440]
batch: 16
workers: 8
