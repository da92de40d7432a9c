#!/bin/sh
# The rights of each of wardstream's Kafka users; docs/kafka.md says what runs as which.
#   PREFIX=wardstream. deploy/kafka-acls.sh --bootstrap-server kafka-1:9093 --command-config admin.properties
# PREFIX is kafka.topic_prefix, and goes before the users' names too. The arguments go to Kafka's own tool.
# With WORKER=NAME, that one user gets the rights of all three stages.
set -eu
PREFIX=${PREFIX:-}
KAFKA_ACLS=${KAFKA_ACLS:-kafka-acls.sh}

while read -r user operation kind names; do
  case $user in classify | decide | sink) user=${WORKER:-$user} ;; esac
  resources=
  for name in $names; do
    resources="$resources --$kind $PREFIX$name"
  done
  # shellcheck disable=SC2086  # A topic's name has no blank.
  "$KAFKA_ACLS" "$@" --add --allow-principal "User:$PREFIX$user" --operation "$operation" $resources </dev/null
done <<'RIGHTS'
agent     Write     topic  messages actions
agent     Read      topic  verdicts
gateway   Write     topic  messages actions control tokens
gateway   Read      topic  verdicts decisions snapshots tokens
gateway   Delete    topic  decisions
classify  Read      topic  messages
classify  Write     topic  scored
classify  Describe  topic  decisions
classify  Read      group  wardstream-classify
decide    Read      topic  actions scored control decisions snapshots
decide    Write     topic  decisions snapshots verdicts
decide    Delete    topic  snapshots
decide    Read      group  wardstream-decide
sink      Read      topic  decisions snapshots
sink      Delete    topic  decisions
sink      Read      group  wardstream-sink
setup     Create    topic  messages actions scored control decisions snapshots verdicts tokens
setup     Describe  topic  messages actions scored control decisions snapshots verdicts tokens
setup     Read      topic  decisions snapshots
setup     Write     topic  decisions control
gateway   DescribeConfigs  topic  messages actions control verdicts decisions snapshots
classify  DescribeConfigs  topic  messages scored
decide    DescribeConfigs  topic  actions scored control verdicts decisions snapshots
sink      DescribeConfigs  topic  decisions snapshots
setup     DescribeConfigs  topic  messages actions scored control decisions snapshots verdicts tokens
RIGHTS
