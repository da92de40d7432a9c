"""Grafana's dashboards and alert rules. `python -m devtools.dashboards` writes them to deploy/grafana/."""
