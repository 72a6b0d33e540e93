"""What differs from one database to the next. The logic of loading is written once, outside this folder."""
