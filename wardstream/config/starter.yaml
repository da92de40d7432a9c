# wardstream's configuration. Every value shown is the default.

# ---- Policy. Embedded, it takes effect when you save; on Kafka, run `wardstream policy publish FILE`. ----

# Number your revisions to have an older file refused. Without it, each change is the next revision.
# revision: 1

# With `shadow`, everything is allowed, and the trail says what would have happened.
enforcement: enforce

classifier:
  # builtin, a folder from `wardstream detector train`, or package.module:factory. A change needs a restart.
  model: builtin
  # A score at or above a threshold flags or blocks the message, and marks its session.
  threshold: {block: 0.92, flag: 0.70}

trust:
  # Your entries are added to these. A channel that is not listed is untrusted.
  channel_defaults:
    owner_dm: high
    trusted_group: medium
    public_group: low
    email_body: low
    webhook: untrusted
    skill_input: untrusted
  # Added to the thresholds, by the sender's trust.
  threshold_modifiers:
    high: {block: 0.05, flag: 0.10}
    medium: {block: 0, flag: 0}
    low: {block: -0.05, flag: -0.10}
    untrusted: {block: -0.10, flag: -0.20}
  # A new sender is untrusted until this many of its messages have passed.
  auto_promote_after: 5
  # A message that is blocked has its sender start that count again.
  demote_on_block: true
  # The owner is whoever writes on a high-trust channel with no source_id, or with one of these.
  owners: []
  # For example: {"colleague@example.com": trusted, "spam@example.net": blocked}
  contacts: {}

action_gating:
  # With balanced, links that were seen and sites that the owner named need no approval. With strict, they do.
  provenance: balanced
  # Whether an "always allow" answer creates a rule.
  allowlist_learning: false
  # Never learn a rule in a session that is marked.
  guard_allowlist_on_flag: true
  # For example: [{action_type: send_email, source_scope: "colleague@example.com"}]
  static_rules: []
  # Receivers that need no other origin. For example: ["*@example.com", "docs.example.com"]
  allowed_destinations: []
  # A prompt that nobody answers in this time is denied.
  approval_ttl_seconds: 900
  # Which prompts an agent may approve on its owner's word: limited, always or never.
  relay: limited

audit:
  # With false, the trail holds no text and no arguments.
  log_raw_input: true
  raw_input_max_chars: 200
  # With a number, older content is erased for good. Headers and proofs stay.
  retention_days: null

# What your tools do, by name or glob. A tool with no profile is high-risk.
# Claude Code's tools are built in.
tools:
  # send_email: {action_type: send_email, destinations: [recipients, cc, bcc]}
  # delete_file: {action_type: delete, targets: [file_id]}
  # search_contacts: {action_type: read, vouches: true}
  # run_command: {shell: command}

# Your own reasons to hold a call.
rules:
  # - {id: large-payment, outcome: prompt, tool: send_money, arguments: {amount: {above: 1000}}}

shell:
  # Paths that are critical to touch. For example: ["/srv/backups", "**/prod.env"]
  protected_paths: []

# ---- Alerts. A change takes effect when you save. ----

webhook:
  # Where blocks, flags and pending approvals go. The service needs WARDSTREAM_WEBHOOK_SECRET.
  url: null

chat:
  # A Slack or Teams incoming webhook for held calls. It needs `format` and `console_url` too.
  url: null

# ---- Deployment. A change needs a restart. ----

server: {host: 127.0.0.1, port: 8019}

# Single sign-on to the console. The client's secret goes in WARDSTREAM_OIDC_CLIENT_SECRET.
# oidc:
#   issuer: https://id.example.com
#   client_id: wardstream
#   console_url: https://wardstream.example.com/console
#   groups: [{group: security, role: admin}]

# Without these two, everything runs inside `wardstream serve`.
# kafka:
#   bootstrap_servers: ["localhost:9092"]
# clickhouse:
#   dsn: http://wardstream@localhost:8123    # the password goes in WARDSTREAM_CLICKHOUSE_PASSWORD
