from annotator.services.codebooks import changing


def edit(project, change, *arguments, user=None, **fields):
    """Make one of the changes in `ml.codebooks.edits`."""
    seen = project.codebook
    return changing.change(project=project, user=user, to=change(seen, *arguments, **fields), seen=seen)


def undo(project, made):
    now = project.codebook
    return changing.change(project=project, user=None, to=changing.without(made, now), seen=now, undoes=made)
