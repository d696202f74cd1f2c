# The published layers made narrow, for simulated scenes on a CPU.
model: {width: 16, base: 4}
steps: 1500
cycle: 1500
warm_up: 100
learning_rate: 6.0e-3
gradient_clip: 2.0
unroll: [2, 6]
unroll_changes: [1200]
periods: [10000]
any_frame: true
scale: 0
rotation: 0
position_noise: 2
own_loss: 1
validate_every: 250
save_every: 100
