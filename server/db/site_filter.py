"""Restricts a statement to some sites."""

from dataclasses import dataclass

from transom.server.db.base import format_placeholders


@dataclass(frozen=True)
class SiteFilter:
    """Selects the sites in `names`, or all sites if `names` is empty."""

    names: tuple[str, ...] = ()

    def includes_site(self, name: str) -> bool:
        return not self.names or name in self.names

    def format_condition(self, column: str = "site") -> str:
        """Return an SQL condition on `column`. Its parameters are `names`."""
        return f"{column} IN {format_placeholders(self.names)}" if self.names else "1 = 1"


ALL_SITES = SiteFilter()
