import pytest

from ml.measures.succession import judge


def scores(new=0.6, active=0.6, *, worse=0.5, more=True, commonest=0.35, articles=8, fresh=0.6, better=False):
    return {
        "articles": articles,
        "labels": 100,
        "new": {"f1": new},
        "active": {"f1": active},
        "gain_interval": (new - active - 0.05, new - active + 0.05) if articles >= 5 else None,
        "chance_worse": worse,
        "better": better,
        "has_learned_more": more,
        "commonest_f1": commonest,
        "newly_learned": {"labels": 80, "active_f1": fresh, "commonest_f1": commonest},
    }


@pytest.mark.parametrize(
    ("given", "takes_over", "reason"),
    [
        (scores(0.59), True, "has not shown itself worse"),
        (scores(0.56, worse=0.95), False, "probably worse"),
        (scores(0.59, more=False), False, "not shown itself better"),
        (scores(0.61, more=False), True, "scored higher"),
        (scores(0.6, articles=2), True, "only 2 of the 5"),
        (scores(0.55, articles=2), False, "only 2 of the 5"),
        (scores(articles=0), False, "could not be compared"),
        (scores(0.33, 0.2, better=True), False, "commonest technique"),  # it has only learned the noise's proportions
        (scores(0.95, 0.1, better=True, commonest=1, fresh=0.1), True, "It is better"),  # a team's own habit
        (scores(0.595, fresh=0.2), False, "do not fit the earlier ones"),
    ],
)
def test_who_takes_over_and_what_would_help(given, takes_over, reason):
    verdict = judge(given)
    assert (verdict.takes_over, bool(verdict.advice)) == (takes_over, not takes_over)
    assert reason in verdict.reason
