steps: 100
period: 5000
