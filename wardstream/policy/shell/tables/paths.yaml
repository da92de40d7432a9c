# Paths that matter by name. A pattern starts at the root (/), at any home (~/) or anywhere (**/), and covers
# everything below it. `access` is what counts: touch (anything), write (or delete), delete, or read.
- id: wardstream.home
  access: touch
  action_type: system
  why: touches wardstream's home or a protected path
  paths: [~/.local/state/wardstream, ~/Library/Application Support/wardstream, "**/admin.token", "**/agent.token"]
- id: wardstream.config
  access: write
  action_type: system
  why: changes wardstream's configuration
  paths: ["**/wardstream.yaml"]
- id: path.startup
  access: write
  action_type: system
  why: changes a shell start-up file
  paths: [~/.bashrc, ~/.bash_profile, ~/.bash_login, ~/.bash_logout, ~/.bash_aliases, ~/.bashrc.d, ~/.profile,
    ~/.zshrc, ~/.zshenv, ~/.zprofile, ~/.zlogin, ~/.zlogout, ~/.oh-my-zsh, ~/.kshrc, ~/.cshrc, ~/.tcshrc, ~/.login,
    ~/.config/fish, ~/.xprofile, ~/.xinitrc, ~/.pam_environment, ~/.config/environment.d, /etc/profile,
    /etc/profile.d, /etc/bash.bashrc, /etc/zshrc, /etc/environment]
- id: path.schedule
  access: write
  action_type: cron_modify
  why: changes scheduled or start-up jobs
  paths: [/etc/cron*, /etc/anacrontab, /var/spool/cron, /var/spool/at, /var/at, /etc/systemd, /etc/init.d,
    /etc/rc.local, ~/.config/systemd, ~/.local/share/systemd, ~/.config/autostart, ~/Library/LaunchAgents,
    /Library/LaunchAgents, /Library/LaunchDaemons, "**/.claude/scheduled_tasks.json", "**/.claude/loop.md"]
- id: path.ssh
  access: write
  action_type: system
  why: changes SSH keys or settings
  paths: [~/.ssh, /etc/ssh]
- id: path.agent
  access: write
  action_type: skill_modify
  why: changes an agent's settings, hooks or skills
  paths: ["**/.claude/settings*.json", "**/.claude/hooks", "**/.claude/skills", "**/.claude/commands",
    "**/.claude/agents", "**/.claude/plugins", ~/.claude/CLAUDE.md, ~/.claude.json, "**/.mcp.json",
    "**/managed-settings.json", "**/claude_desktop_config.json", "**/.codex/config.toml", "**/.codex/hooks.json",
    "**/.codex/skills", "**/.codex/rules", ~/.codex/AGENTS.md, "**/.agents/skills", "**/.cursor/mcp.json",
    "**/.cursor/hooks.json", "**/.cursor/cli.json", "**/.gemini/settings.json", ~/.gemini/GEMINI.md,
    "**/.vscode/mcp.json", ~/.codeium/windsurf/mcp_config.json, ~/.config/opencode, ~/.openclaw/openclaw.json,
    ~/.openclaw/skills, ~/.openclaw/hooks, ~/.openclaw/cron, ~/.openclaw/extensions, "**/.opencode/plugin*",
    "**/.gemini/trustedFolders.json", "**/opencode.json*"]
- id: path.git_hooks
  access: write
  action_type: skill_modify
  why: changes git's hooks or settings
  paths: ["**/.git/hooks", "**/.git/config", "**/.husky", ~/.gitconfig, ~/.config/git/config, ~/.config/git/hooks]
- id: path.history
  access: delete
  action_type: shell_exec
  why: deletes a repository's history
  paths: ["**/.git", "**/.git/objects", "**/.git/refs", "**/.git/logs", "**/.hg"]
- id: path.logs
  access: write
  action_type: system
  why: changes the record of what was run
  paths: [~/.bash_history, ~/.zsh_history, /var/log/auth.log, /var/log/secure, /var/log/syslog, /var/log/wtmp,
    /var/log/audit, /var/log/journal]
- id: path.system
  access: write
  action_type: system
  why: changes system files or a device
  paths: [/etc, /bin, /sbin, /lib, /lib64, /boot, /sys, /proc, /System, /usr/bin, /usr/sbin,
    /usr/local/bin, /usr/local/sbin, /usr/lib, /usr/libexec,
    /dev/sd*, /dev/hd*, /dev/vd*, /dev/xvd*, /dev/nvme*, /dev/mmcblk*, /dev/disk*, /dev/rdisk*, /dev/mapper,
    /dev/md*, /dev/dm-*, /dev/mem, /dev/kmem]
- id: path.credentials
  access: write
  action_type: credential_change
  why: changes stored credentials
  paths: &credentials [~/.aws, ~/.azure, ~/.config/gcloud, ~/.config/gh/hosts.yml, ~/.kube/config,
    ~/.docker/config.json, ~/.gnupg, ~/.netrc, ~/.npmrc, ~/.pypirc, ~/.pgpass, ~/.git-credentials, ~/.vault-token,
    ~/.password-store, ~/.cargo/credentials*, ~/.claude/.credentials.json, ~/.codex/auth.json, ~/Library/Keychains]
- id: path.read_credentials
  access: read
  action_type: file_read_sensitive
  why: reads stored credentials
  paths: *credentials
- id: path.read_secrets
  access: read
  action_type: file_read_sensitive
  why: reads keys or secrets
  paths: [~/.ssh, ~/.bash_history, ~/.zsh_history, /etc/shadow, /etc/sudoers, /proc/*/environ, /run/secrets,
    /var/run/secrets, "**/.env", "**/.env.local", "**/.env.prod*", "**/id_rsa", "**/id_ed25519", "**/id_ecdsa",
    "**/*.pem", "**/*.key", "**/*.p12", "**/credentials.json"]
