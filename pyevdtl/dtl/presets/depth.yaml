# Scaling a picture would change what depth it shows.
model: {task: depth}
scales: [1]
