"""Advisories in the OSV format (https://ossf.github.io/osv-schema/), from its API or from files."""
