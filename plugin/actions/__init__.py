"""What each command does. The first line of a docstring is the command's help in both viewers."""
