# The paper's depth, on the count of events that it found best.
model: {backbone: resnet101.tv_in1k, task: depth, count: 35000}
scales: [1]
crop: [256, 256]
batch: 8
workers: 8
