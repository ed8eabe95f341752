"""ESM-2, the distance map that is predicted from it, and how a model agrees with that map."""
