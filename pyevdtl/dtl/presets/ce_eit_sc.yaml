# With translation, and its consistency under the teacher.
losses: {affinity: 0, distillation: 0}
