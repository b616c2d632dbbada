"""What every page of the console is built from: the site, the tenant-scoped admin, operations and cells."""
