"""From a delivery to durable bytes and rows in the manifest."""
