"""Questions that are more than a measure of a subject. Each topic reads its own, or gives None."""
TOPICS = ()
