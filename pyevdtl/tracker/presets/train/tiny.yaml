# The small network at half its width, for a few minutes on a CPU.
network: small
model: {width: 16, memory: 64}
steps: 700
cycle: 700
warm_up: 50
learning_rate: 4.0e-3
gradient_clip: 2.0
unroll: [4]
unroll_changes: []
periods: [10000]
any_frame: true
scale: 0
rotation: 0
position_noise: 2.0
noisy_scenes: 0.35
delay: 400000
own_loss: 1
save_every: 100
