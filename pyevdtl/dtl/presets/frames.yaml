# A teacher: the same network on frames.
model: {encoding: frame}
losses: {translation: 0, consistency: 0, affinity: 0, distillation: 0}
