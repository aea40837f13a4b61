"""The real core under seeded faults, on virtual time. In tests/: `python -m simulation -h`."""
