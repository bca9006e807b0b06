class Refusal(Exception):
    """Something cannot be done, for a reason that is fit to show to the user as it stands."""
