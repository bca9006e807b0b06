"""A project's codebook: the guideline, editing it, its history, and the labels that a change leaves to people."""
