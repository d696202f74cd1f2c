# The narrow network needs, and stands, a higher rate than the published one.
learning_rate: 1.0e-4
scenes: 8
