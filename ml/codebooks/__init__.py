"""Codebooks: a study's techniques and the tree of questions that leads to them. Editing one, and mapping two."""
