# With image translation.
losses: {consistency: 0, affinity: 0, distillation: 0}
