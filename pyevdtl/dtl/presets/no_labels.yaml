# The teacher alone.
losses: {task: 0}
