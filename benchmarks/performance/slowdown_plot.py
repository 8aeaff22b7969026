"""The SVG plot of counting accuracy against the simulated slowdown factor."""

from collections.abc import Mapping

ORIGIN_X_PX = 50
ORIGIN_Y_PX = 215
PIXELS_PER_FACTOR = 8.6
PLOT_HEIGHT_PX = 200
ACCURACY_TICKS = (0, 0.25, 0.5, 0.75, 1)

SVG_TEMPLATE = """\
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 500 260" width="500" font-family="sans-serif" \
font-size="12" text-anchor="middle">
<rect width="500" height="260" fill="white"/>
{axes}
<polyline points="{points}" fill="none" stroke="#1565c0" stroke-width="2"/>
<text x="270" y="252">Accuracy by slowdown factor, relative to the benchmark machine</text>
</svg>
"""


def render_slowdown_plot(accuracy_by_factor: Mapping[float, float]) -> str:
    axes = []
    for accuracy in ACCURACY_TICKS:
        y = _convert_accuracy_to_y(accuracy)
        axes.append(
            f'<path d="M{ORIGIN_X_PX} {y}H490" stroke="#ddd"/><text x="32" y="{y + 4}">{accuracy}</text>'
        )
    points = []
    for factor, accuracy in accuracy_by_factor.items():
        x = round(ORIGIN_X_PX + PIXELS_PER_FACTOR * factor)
        axes.append(f'<text x="{x}" y="232">{factor}</text>')
        points.append(f"{x},{_convert_accuracy_to_y(accuracy)}")
    return SVG_TEMPLATE.format(axes="\n".join(axes), points=" ".join(points))


def _convert_accuracy_to_y(accuracy: float) -> int:
    return round(ORIGIN_Y_PX - PLOT_HEIGHT_PX * max(accuracy, 0))
