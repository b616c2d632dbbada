"""The OpenAPI document. Only its route imports this, so a worker that is never asked does not load it."""
