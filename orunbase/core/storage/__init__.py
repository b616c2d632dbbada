"""The two blob stores. Each adds `stream` and `walk` to Django's storage API, and fails with OSError."""
