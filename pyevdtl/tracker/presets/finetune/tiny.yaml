# A tiny network stands a higher rate than the published one.
learning_rate: 3.0e-4
steps: 150
unroll: 12
scenes: 6
validate_every: 150
