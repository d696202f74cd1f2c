# All but the translation's consistency.
losses: {consistency: 0}
