"""The local page for study staff, and the JSON endpoints behind it."""
