# The baseline: the task's own loss alone.
losses: {translation: 0, consistency: 0, affinity: 0, distillation: 0}
