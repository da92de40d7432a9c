# The built-in profiles of Gemini CLI's tools. The hook adds the prefix, so that no other agent's `read_file` gets one.
# It adds `resolved` where Gemini CLI would take a path for another, and `urls` from a fetch's prompt.
name: Gemini CLI

groups:
  - tools: gemini__run_shell_command
    profile: {shell: command}
  - tools: gemini__read_file
    profile: {action_type: file_read, reads: [file_path, resolved]}
  - tools: gemini__read_many_files
    profile: {action_type: file_read, reads: include}
  - tools: gemini__list_directory
    profile: {action_type: list_directory, reads: dir_path}
  - tools: gemini__glob
    profile: {action_type: list_directory, reads: [dir_path, resolved, pattern]}
  - tools: gemini__grep_search
    profile: {action_type: file_read, reads: [dir_path, resolved, include_pattern]}
  - tools: [gemini__write_file, gemini__replace]
    profile: {writes: [file_path, resolved]}
  - tools: gemini__web_fetch
    profile: {action_type: web_browse, destinations: [url, urls], reads: [url, urls]}
  - tools: gemini__google_web_search
    profile: {action_type: web_browse}
  - tools: gemini__activate_skill
    profile: {action_type: read, reads: resolved}
  # These only steer the agent. Each call that a subagent or a skill then makes is gated by itself.
  - tools: [gemini__invoke_agent, gemini__complete_task, gemini__ask_user, gemini__write_todos,
            gemini__update_topic, gemini__enter_plan_mode, gemini__exit_plan_mode, gemini__get_internal_docs,
            gemini__list_background_processes, gemini__read_background_output, gemini__list_mcp_resources,
            gemini__read_mcp_resource, gemini__tracker_create_task, gemini__tracker_update_task,
            gemini__tracker_get_task, gemini__tracker_list_tasks, gemini__tracker_add_dependency,
            gemini__tracker_visualize]
    profile: {action_type: read}

arguments:
  gemini__run_shell_command: [command, description, dir_path, is_background, delay_ms]
  gemini__read_file: [file_path, resolved, start_line, end_line]
  gemini__write_file: [file_path, resolved, content]
  gemini__replace: [file_path, resolved, instruction, old_string, new_string, allow_multiple]
  gemini__web_fetch: [prompt, url, urls]
