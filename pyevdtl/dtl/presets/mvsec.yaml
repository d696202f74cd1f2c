# The paper's segmentation of MVSEC. Give labels=FOLDER, from `dtl label`.
model: {backbone: resnet101.tv_in1k}
crop: [256, 256]
batch: 32
workers: 8
