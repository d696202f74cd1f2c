# From nothing to a trained model in minutes on a CPU. It simulates its own drives.
simulate: 180
model: {backbone: tiny, width: 32, rates: [1, 2, 3], dropout: false}
steps: 900
teacher_steps: 700
batch: 8
optimizer: adamw
learning_rate: 6.0e-3
weight_decay: 0.05
warm_up: 40
scales: [1]
crop: [80, 112]
save_every: 100
validate_every: 300
validation_batches: 4
