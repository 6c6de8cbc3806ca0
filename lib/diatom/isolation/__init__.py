"""Libraries that cannot be installed beside the kit, run in virtual environments of their own."""
