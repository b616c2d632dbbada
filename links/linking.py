def note_seen(project_id: str) -> None:
    """Move the link's `lastSeenAt`, at most once a minute."""
