# The teacher's predictions beside the labels, with no translation.
losses: {translation: 0, consistency: 0, affinity: 0}
