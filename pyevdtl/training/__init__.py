"""What the models' training shares: configuration, and a Lightning run that survives a kill."""
