"""What a user or token may do: a role, and the sites to which it applies."""

import json
from dataclasses import dataclass
from enum import Enum

from transom.common.errors import TransomError
from transom.server.db.site_filter import SiteFilter


class Role(str, Enum):
    VIEWER = "viewer"
    ADMIN = "admin"
    SIGN = "sign"


@dataclass(frozen=True)
class Grant:
    role: Role
    sites: tuple[str, ...] | None
    """None means all present and future sites."""

    def __post_init__(self) -> None:
        # An empty SiteFilter selects all sites.
        if self.sites is not None and not self.sites:
            raise TransomError("sites is empty; list at least one site, or use null for all sites")
        if self.role is Role.SIGN and len(self.sites or ()) != 1:
            raise TransomError(f"the role sign needs exactly one site, got {self.describe_sites()}")

    @property
    def site_filter(self) -> SiteFilter:
        return SiteFilter(self.sites or ())

    def includes_site(self, site: str | None) -> bool:
        """Return whether the grant applies to `site`. None stands for data about the whole fleet."""
        return self.sites is None or site in self.sites

    def includes_sites(self, sites: tuple[str, ...] | None) -> bool:
        """Return whether the grant applies to each of `sites`. None stands for all sites."""
        return self.sites is None if sites is None else all(map(self.includes_site, sites))

    def describe_sites(self) -> str:
        return "all sites" if self.sites is None else ", ".join(self.sites)

    def describe_access(self) -> str:
        return f"{self.role.value} of {self.describe_sites()}"


@dataclass(frozen=True)
class Principal:
    """An authenticated user or token."""

    name: str
    """The actor in the audit log."""
    grant: Grant
    user_id: int | None = None
    """None for an API token."""


def encode_sites(sites: tuple[str, ...] | None) -> str | None:
    """Return the value of the column `sites`."""
    return None if sites is None else json.dumps(sites)


def decode_grant(role: str, sites: str | None) -> Grant:
    """Return the grant that the columns `role` and `sites` hold."""
    return Grant(Role(role), None if sites is None else tuple(json.loads(sites)))
