# The built-in profiles of OpenClaw's tools. The plugin adds the prefix, so that no other agent's `exec` gets one,
# and the call's `action` where that has a profile of its own.
name: OpenClaw

groups:
  - tools: openclaw__exec
    profile: {shell: command}
  # What is typed into a running program, or done on another device, cannot be read as a command.
  - tools: [openclaw__process, openclaw__terminal, openclaw__nodes, openclaw__computer, openclaw__mobile_ui]
    profile: {action_type: shell_exec}
  - tools: [openclaw__process__kill, openclaw__process__clear, openclaw__process__remove, openclaw__code_mode,
            openclaw__tool_search_code, openclaw__code_execution, openclaw__sessions_spawn, openclaw__subagents]
    profile: {action_type: workspace_exec}
  - tools: [openclaw__read, openclaw__memory_get]
    profile: {action_type: file_read, reads: [path, file_path]}
  - tools: openclaw__ls
    profile: {action_type: list_directory, reads: path}
  - tools: [openclaw__write, openclaw__edit]
    profile: {writes: [path, file_path]}
  # The plugin reads `files` out of the patch.
  - tools: openclaw__apply_patch
    profile: {writes: files}
  - tools: openclaw__web_fetch
    profile: {action_type: web_browse, destinations: url, reads: url}
  - tools: [openclaw__web_search, openclaw__x_search, openclaw__browser__status, openclaw__browser__tabs,
            openclaw__browser__snapshot, openclaw__browser__screenshot]
    profile: {action_type: web_browse}
  - tools: [openclaw__browser__open, openclaw__browser__navigate]
    profile: {action_type: web_navigate, destinations: [url, targetUrl], reads: [url, targetUrl]}
  # With no receiver, it answers in the chat that it is in.
  - tools: openclaw__message
    profile:
      action_type: send_message
      destinations: [target, targets, to, channelId, chatId]
      optional: [target, targets, to, channelId, chatId]
      reads: [media, path, filePath, attachments.media, attachments.path]
  - tools: [openclaw__sessions_send, openclaw__conversations_send, openclaw__conversations_turn]
    profile: {action_type: send_message}
  # These show what others have said in private.
  - tools: [openclaw__message__read, openclaw__sessions_history, openclaw__sessions_search]
    profile: {action_type: file_read_sensitive}
  - tools: openclaw__automations
    profile: {action_type: cron_modify}
  - tools: [openclaw__plugins, openclaw__skill_workshop]
    profile: {action_type: skill_modify}
  - tools: [openclaw__gateway, openclaw__openclaw, openclaw__portal]
    profile: {action_type: system}
  - tools: openclaw__secrets
    profile: {action_type: credential_change}
  # These only steer the agent, or show it its own state.
  - tools: [openclaw__process__list, openclaw__process__poll, openclaw__process__log, openclaw__automations__status,
            openclaw__automations__list, openclaw__automations__get, openclaw__automations__runs,
            openclaw__message__react, openclaw__memory_search, openclaw__session_status, openclaw__sessions_list,
            openclaw__sessions_yield, openclaw__conversations_list, openclaw__agents_list, openclaw__agents_wait,
            openclaw__wait, openclaw__ask_user, openclaw__heartbeat_respond, openclaw__progress_card, openclaw__tts,
            openclaw__get_goal, openclaw__create_goal, openclaw__update_goal, openclaw__github_identity_status]
    profile: {action_type: read}
