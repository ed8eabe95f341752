"""The networks, their input features and their weights."""
