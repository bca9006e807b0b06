"""Technique classification without Django. Only `ml.neural` imports torch."""
