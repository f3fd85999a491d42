"""Arguments and exit statuses: a module for each command, and no mathematics."""
