# The built-in profiles of opencode's tools. The plugin adds the prefix, so that no other agent's `read` gets one.
name: opencode

groups:
  - tools: opencode__bash
    profile: {shell: command}
  - tools: opencode__read
    profile: {action_type: file_read, reads: filePath}
  - tools: opencode__glob
    profile: {action_type: list_directory, reads: [path, pattern]}
  - tools: opencode__grep
    profile: {action_type: file_read, reads: [path, include]}
  - tools: [opencode__write, opencode__edit]
    profile: {writes: filePath}
  # The plugin reads `files` out of the patch.
  - tools: opencode__apply_patch
    profile: {writes: files}
  - tools: opencode__webfetch
    profile: {action_type: web_browse, destinations: url, reads: url}
  - tools: opencode__websearch
    profile: {action_type: web_browse}
  # The plugin adds the skill's file.
  - tools: opencode__skill
    profile: {action_type: read, reads: file}
  # With a web address, it is judged as a link that is opened.
  - tools: opencode__read_mcp_resource
    profile: {action_type: read, reads: uri}
  # These only steer the agent. Each call that a subagent, a skill or a script then makes is gated by itself.
  - tools: [opencode__task, opencode__execute, opencode__question, opencode__todowrite, opencode__lsp,
            opencode__plan_exit, opencode__invalid, opencode__list_mcp_resources, opencode__list_mcp_resource_templates]
    profile: {action_type: read}
