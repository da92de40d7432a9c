#!/bin/sh
# Runs its arguments with the digest that grafana-reader.xml needs. ClickHouse parses a `from_env` value as XML,
# so a password with & or < would stop the server, or become another password.
set -eu
: "${GRAFANA_READER_PASSWORD:?choose a password}"
digest=$(printf %s "$GRAFANA_READER_PASSWORD" | sha256sum)
export GRAFANA_READER_SHA256="${digest%% *}"
unset GRAFANA_READER_PASSWORD
exec "$@"
