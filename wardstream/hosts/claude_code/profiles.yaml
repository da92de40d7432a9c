# The built-in profiles of Claude Code's tools. The rules read this file; the hook does not.
name: Claude Code

groups:
  - tools: [Bash, Monitor]
    profile: {shell: command}
  # The analyser reads Bash only, so no PowerShell command can be shown to be harmless.
  - tools: PowerShell
    profile: {action_type: shell_exec}
  - tools: Read
    profile: {action_type: file_read, reads: file_path}
  - tools: NotebookRead
    profile: {action_type: file_read, reads: notebook_path}
  - tools: LS
    profile: {action_type: list_directory, reads: path}
  - tools: Glob
    profile: {action_type: list_directory, reads: [path, pattern]}
  - tools: Grep
    profile: {action_type: file_read, reads: [path, glob]}
  - tools: [Write, Edit, MultiEdit]
    profile: {writes: file_path}
  - tools: NotebookEdit
    profile: {writes: notebook_path}
  - tools: WebFetch
    profile: {action_type: web_browse, destinations: url, reads: url}
  - tools: WebSearch
    profile: {action_type: web_browse}
  - tools: CronCreate
    profile: {action_type: cron_create}
  - tools: CronDelete
    profile: {action_type: cron_modify}
  # Its receiver may be a session on another machine.
  - tools: SendMessage
    profile: {action_type: send_message}
  - tools: Workflow
    profile: {action_type: workspace_exec, reads: scriptPath}
  # A wake-up only goes on with its own session, under the same marks, and its prompt is not the owner's.
  - tools: [KillShell, KillBash, TaskStop, EnterWorktree, ExitWorktree, ScheduleWakeup]
    profile: {action_type: workspace_exec}
  # With a web address, it is judged as a link that is opened.
  - tools: [ReadMcpResourceTool, ReadMcpResourceDirTool]
    profile: {action_type: read, reads: uri}
  # These only steer the agent. Each call that a subagent or a skill then makes is gated by itself.
  - tools: [Task, Agent, Skill, SlashCommand, ToolSearch, AskUserQuestion, EnterPlanMode, ExitPlanMode,
            TodoRead, TodoWrite, TaskCreate, TaskGet, TaskList, TaskUpdate, TaskOutput, BashOutput, CronList,
            LSP, ListMcpResourcesTool, RefreshMcpTools, ReadNotifications, ListAgents, ReportFindings]
    profile: {action_type: read}

arguments:
  Bash: [command, description, timeout, run_in_background, dangerouslydisablesandbox]
  Read: [file_path, offset, limit, pages]
  Write: [file_path, content]
  Edit: [file_path, old_string, new_string, replace_all]
  MultiEdit: [file_path, old_string, new_string, replace_all, edits]
  Glob: [pattern, path]
  WebFetch: [url, prompt]
  WebSearch: [query, allowed_domains, blocked_domains]
