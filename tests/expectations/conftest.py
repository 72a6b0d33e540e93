from tests.chasing.desk import desk  # noqa: F401
