"""The stored results of the studies in settings.ini, and the pages' claims, tables and figures."""
