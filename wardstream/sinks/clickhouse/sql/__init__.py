"""An auditor's own query, run where it can read only the archive, and cannot harm the service."""
