"""A protein and its surroundings as plain data, with their geometry. Needs numpy alone."""
