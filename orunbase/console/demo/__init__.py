"""A small pipeline, run through the public API as any client would."""
