"""Turn a file's bytes into typed, checked rows, or stop with a sentence that says why not."""
