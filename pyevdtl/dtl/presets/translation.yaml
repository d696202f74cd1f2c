# Events to images alone, which needs neither labels nor a teacher.
losses: {task: 0, consistency: 0, affinity: 0, distillation: 0}
