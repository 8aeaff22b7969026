"""The `privacy` section: which data the device sends, and whether anyone can obtain an image."""

from typing import Annotated

from msgspec import Meta

from transom.common.config.section import Section
from transom.common.errors import TransomError


class ImagesForbiddenError(TransomError):
    def __init__(self) -> None:
        super().__init__(
            "privacy.forbid_images is true, so this device gives no snapshot, preview or recording; "
            "only a change of its settings file, made on the device, can allow them"
        )


class PrivacySettings(Section, frozen=True):
    counts_only: Annotated[
        bool, Meta(description="Store and send no path, position, track ID or zone visit of any person.")
    ] = False
    forbid_images: Annotated[
        bool, Meta(description="Reject snapshots, previews and recordings, and delete validation recordings.")
    ] = False
    recordings_mb: Annotated[
        int, Meta(ge=1, le=1_000_000, description="Disk space for all validation recordings, in MiB.")
    ] = 2048
    recording_days: Annotated[
        int, Meta(ge=1, le=90, description="A validation recording is deleted this long after its start.")
    ] = 7

    def require_images_allowed(self) -> None:
        """Raise `ImagesForbiddenError` if `forbid_images` is set."""
        if self.forbid_images:
            raise ImagesForbiddenError
