"""A network on disk and on a device, and text as its ids."""
