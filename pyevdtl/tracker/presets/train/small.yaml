# The shipped model. It simulates its own scenes, into the output folder.
network: small
simulate: 900
steps: 5500
cycle: 5500
warm_up: 100
learning_rate: 3.0e-3
gradient_clip: 2.0
unroll: [3, 6, 12]
unroll_changes: [2500, 5000]
periods: [10000, 10000, 10000, 5000, 20000]
scenes: 5
tracks: 12
any_frame: true
scale: 0
rotation: 0
position_noise: 2.0
noisy_scenes: 0.35
delay: 1000000
degrade: true
own_loss: 1
validate_every: 500
validation_batches: 12
save_every: 100
workers: 1
