"""Manual corrections of a site's occupancy."""

from transom.common.errors import TransomError
from transom.server.db.base import Database
from transom.server.db.queries.occupancy import Correction, save_correction

MAX_INSIDE = 1_000_000


def correct_occupancy(database: Database, site: str, inside: int, now_s: float) -> None:
    """Set the occupancy of `site` at `now_s`. Earlier crossings no longer count, even if they arrive later.

    Raises:
        TransomError: `inside` is negative or above `MAX_INSIDE`.
    """
    if not 0 <= inside <= MAX_INSIDE:
        raise TransomError(f"inside must be between 0 and {MAX_INSIDE:,}, got {inside}")
    save_correction(database, site, Correction(now_s, inside))
