# The defaults are the paper's, on Multiflow; this adds loading in parallel.
workers: 4
save_every: 1000
validate_every: 5000
