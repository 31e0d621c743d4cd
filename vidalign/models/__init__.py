"""Model folders, and the default one."""
