import pytest

from tests.support.scripted_detector import run_routes
from transom.tools.evaluation.explain import TrackExplainer

LINES = {"door": {"points": [[0.3, 0.5], [0.7, 0.5]], "inside": [0.5, 0.2]}}


@pytest.mark.parametrize(
    ("route", "expected"),
    [
        ([(0, 0.5, 1), (3, 0.5, 0)], "door: counted in at 0:01.5"),
        ([(0, 0.1, 1), (3, 0.1, 0)], "beyond the line's end"),
        ([(0, 0.5, 0.9), (2, 0.5, 0.47), (3, 0.5, 0.47), (5, 0.5, 0.9)], "turned back"),
        ([(0, 0.5, 1), (2, 0.5, 0.58)], "lost outside, 0.7 shoulder widths from the line"),
        ([(0, 0.5, 0.42), (2, 0.5, 0)], "first seen already inside, 0.7 shoulder widths"),
        ([(0, 0, 0.86), (3, 1, 0.86)], "stayed outside, at least 3.0 shoulder widths"),
    ],
)
def test_explanation_gives_the_reason_for_each_route(route, expected):
    events, pipeline = run_routes([route], lines=LINES)
    explainer = TrackExplainer()
    for event in events:
        explainer.add_event(event)
    (explanation,) = explainer.explain_tracks(pipeline.lines, pipeline.view)
    assert expected in explanation
