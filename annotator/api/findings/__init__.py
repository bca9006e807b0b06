"""The API's findings."""
