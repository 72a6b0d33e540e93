"""What people decide about files: each decision can be rehearsed, is logged, and can be undone."""
