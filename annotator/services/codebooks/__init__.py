"""A project's codebook: changing it, its history, and what becomes of the labels."""
