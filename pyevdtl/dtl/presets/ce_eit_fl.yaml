# With those, and the transfer of features.
losses: {distillation: 0}
