"""Times into a recording, as text."""


def format_video_time(t: float) -> str:
    """Format `t` seconds as m:ss.s, like a video player."""
    minutes, tenths = divmod(round(t * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"
