"""Renders people under a ceiling camera, seeded and with exact ground truth. See docs/simulator.md."""

from transom.tools.simulator.scene import Scene, TrueCrossing, TruePerson
from transom.tools.simulator.shop import doorway, scripted

__all__ = ["Scene", "TrueCrossing", "TruePerson", "doorway", "scripted"]
