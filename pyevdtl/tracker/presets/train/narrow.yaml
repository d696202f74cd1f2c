# The published layers made narrow, for simulated scenes on a CPU.
model: {width: 16, base: 4}
steps: 1000
cycle: 1000
warm_up: 100
learning_rate: 3.0e-3
gradient_clip: 2.0
unroll: [4, 8]
unroll_changes: [900]
periods: [10000, 20000]
any_frame: true
position_noise: 1.5
validate_every: 250
save_every: 100
