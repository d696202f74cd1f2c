# All five losses, with the paper's weights.
losses: {task: 1, translation: 1, consistency: 1, affinity: 0.1, distillation: 1}
