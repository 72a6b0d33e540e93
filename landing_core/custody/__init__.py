"""Look after what has been kept: prove it, hand it over, copy it, and let it go."""
