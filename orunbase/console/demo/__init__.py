"""A small pipeline, run through the public API as any client would, and some weeks of history to go before it."""
