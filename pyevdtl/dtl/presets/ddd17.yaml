# The paper's segmentation, at the size of the authors' demo.
model: {backbone: resnet101.tv_in1k, resize: [256, 512]}
crop: [256, 256]
batch: 32
workers: 8
