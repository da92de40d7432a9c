# The built-in profiles of Codex's tools. The hook adds the prefix, so that no other agent's `apply_patch` gets one.
name: Codex

groups:
  # Hooks see each of Codex's shell tools under this name.
  - tools: codex__Bash
    profile: {shell: command}
  # The hook reads these two out of the patch.
  - tools: codex__apply_patch
    profile: {writes: written, deletes: deleted, optional: [written, deleted]}
  - tools: codex__view_image
    profile: {action_type: file_read, reads: path}
  # With a web address, it is judged as a link that is opened.
  - tools: codex__read_mcp_resource
    profile: {action_type: read, reads: uri}
  # These only steer the agent. Each call that a subagent then makes is gated by itself.
  - tools: [codex__update_plan, codex__request_user_input, codex__tool_search, codex__list_agent_models,
            codex__spawn_agent, codex__send_input, codex__send_message, codex__followup_task, codex__resume_agent,
            codex__wait_agent, codex__list_agents, codex__interrupt_agent, codex__close_agent, codex__get_goal,
            codex__create_goal, codex__update_goal, codex__list_mcp_resources, codex__list_mcp_resource_templates]
    profile: {action_type: read}

arguments:
  codex__Bash: [command]
  codex__apply_patch: [command, written, deleted, added]
