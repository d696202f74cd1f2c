# For your own recording of streets, with frames and no labels.
losses: {task: 0}
teacher: default
teacher_zoom: 2
model: {backbone: resnet18, width: 128, cutoff: 16}
steps: 5000
batch: 8
optimizer: adamw
learning_rate: 1.0e-3
weight_decay: 0.05
warm_up: 100
scales: [1, 1.25]
crop: [160, 224]
