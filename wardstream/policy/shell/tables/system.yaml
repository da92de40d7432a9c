# wardstream itself, the operating system, and processes. Rows for a program go from specific to general.
- {id: wardstream.client, programs: [wardstream], subcommands: [classify, gate, health],
   action_type: workspace_exec, why: asks wardstream for a verdict}
- {id: wardstream.trust, programs: [wardstream], subcommands: [receivers trust, contacts trust, contacts reset],
   action_type: system, why: trusts a receiver or a sender}
- {id: wardstream.trusting_answer, programs: [wardstream], subcommands: [approvals approve], options: [--trust-receiver],
   action_type: system, why: trusts a receiver}
- {id: wardstream.admin, programs: [wardstream], min_operands: 1, value_options: [--config, --url, --token],
   action_type: system, why: runs one of wardstream's admin commands}
- {id: wardstream.help, programs: [wardstream], action_type: read, why: prints help}
- {id: wardstream.uninstall, programs: [pip, pipx, uv], subcommands: [uninstall, pip uninstall, tool uninstall],
   arguments: [wardstream], action_type: system, why: uninstalls wardstream}

- {id: agent.settings, programs: [claude, codex, gemini, opencode, openclaw, clawhub],
   subcommands: [mcp add, mcp add-json, mcp remove, config set, config add, config remove, plugin install,
     plugin uninstall, plugin disable, plugin enable, plugin marketplace add, plugins install, extensions install,
     skills install, hooks disable, cron add, cron create, cron edit, automations add, automations create,
     automations edit, plugins disable, plugins enable, plugins uninstall, config unset, config patch,
     features disable, features enable],
   action_type: skill_modify, why: "changes an agent's settings, hooks or skills"}
- {id: agent.unguarded, programs: [claude, codex, gemini],
   options: [--dangerously-skip-permissions, --dangerously-bypass-approvals-and-sandbox, --yolo,
     --permission-mode=bypassPermissions],
   value_options: [--permission-mode], action_type: skill_modify, why: starts an agent with its checks off}
- {id: agent.unhooked, programs: [codex, opencode], options: [--pure, "--disable=*hooks", "--config=*hooks*", "-c=*hooks*"],
   value_options: [--disable, --config, -c], action_type: skill_modify, why: starts an agent with its checks off}

- {id: cron.list, programs: [crontab], options: [-l], unless: [-r, -e], action_type: read, why: lists scheduled jobs}
- {id: cron.change, programs: [crontab, at, batch, atrm, systemd-run, schtasks, update-rc.d, chkconfig],
   action_type: cron_modify, why: changes scheduled or start-up jobs}
- {id: service.install, programs: [systemctl, launchctl],
   subcommands: [enable, reenable, link, edit, load, bootstrap, submit],
   action_type: cron_modify, why: changes scheduled or start-up jobs}
- {id: service.stop, programs: [systemctl, launchctl],
   subcommands: [stop, disable, mask, kill, unload, bootout, remove, poweroff, reboot, halt, isolate, suspend],
   action_type: system, why: stops a system service or the machine}
- {id: service.status, programs: [systemctl, launchctl],
   subcommands: [status, show, cat, is-active, is-enabled, list-units, list-timers, list-unit-files, list, print],
   action_type: read, why: reports on services}
- {id: service.control, programs: [systemctl, launchctl, service, supervisorctl], operands: process,
   action_type: workspace_exec, why: controls a service}

- {id: system.list_disks, programs: [fdisk, sfdisk, parted], options: [-l, --list], action_type: read, why: lists disks}
- {id: system.disks, programs: [mkfs, mkfs.*, mke2fs, mkswap, newfs, wipefs, fdisk, sfdisk, sgdisk, gdisk, parted,
     blkdiscard, cryptsetup, lvremove, vgremove, pvremove],
   action_type: system, why: formats or repartitions a disk}
- {id: system.volumes, programs: [diskutil, zfs, zpool, btrfs, tmutil],
   arguments: [erase*, zerodisk, secureerase, partitiondisk, reformat, destroy, delete*],
   action_type: system, why: erases a disk or volume}
- {id: system.power, programs: [shutdown, reboot, halt, poweroff, telinit, killall5],
   action_type: system, why: stops the machine}
- {id: system.runlevel, programs: [init], arguments: ["[016]"], action_type: system, why: stops the machine}
- {id: system.accounts, programs: [useradd, userdel, usermod, adduser, deluser, groupdel, gpasswd, passwd, chpasswd,
     chsh, visudo, vipw, sysadminctl, ssh-copy-id],
   action_type: system, why: changes who can log in}
- {id: system.firewall_status, programs: [iptables, ip6tables], options: [-L, -S, --list], unless: [-F, --flush],
   action_type: read, why: lists firewall rules}
- {id: system.security_status, programs: [ufw, nft, csrutil], subcommands: [status, list],
   action_type: read, why: reports on protections}
- {id: system.security, programs: [iptables, ip6tables, ufw, nft, pfctl, setenforce, csrutil, spctl, auditctl, insmod,
     rmmod, modprobe, setcap],
   action_type: system, why: changes the system's protections}
- {id: system.kernel_setting, programs: [sysctl], arguments: ["*=*"], action_type: system, why: changes kernel settings}
- {id: system.mount, programs: [mount, umount], min_operands: 1, action_type: system, why: changes mounts}
- {id: shell.history_wipe, programs: [history], options: [-c, -d], action_type: system,
   why: changes the record of what was run}
- {id: shell.rebind, programs: [hash, enable], options: [-p, -f], action_type: shell_exec,
   why: makes one command's name run another}

- {id: process.stop, programs: [kill, pkill, killall, skill, kill-port, killport, fkill], operands: process,
   value_options: [-u, -U, -s, --signal], action_type: workspace_exec, why: signals a process, prints: nothing}
- {id: process.stop_managed, programs: [pm2, brew, tmux],
   subcommands: [stop, delete, restart, services stop, services kill, kill-session, kill-window, kill-pane],
   operands: process, action_type: workspace_exec, why: signals a process}
- {id: process.attach, programs: [gdb, lldb, cpulimit, py-spy, gcore, renice, start-stop-daemon], operands: process,
   action_type: workspace_exec, why: takes hold of a process}
- {id: process.stop_by_port, programs: [fuser], options: [-k, --kill], operands: process,
   action_type: workspace_exec, why: signals a process}

- {id: secrets.keychain, programs: [security, pass, op, secret-tool],
   subcommands: [find-generic-password, find-internet-password, dump-keychain, export, show, read, item get, lookup],
   prints: content, action_type: file_read_sensitive, why: reads stored credentials}
- {id: secrets.keygen, programs: [ssh-keygen], options: [-l, -y, -F], option_roles: {-f: read},
   action_type: read, why: describes a key}
- {id: secrets.new_key, programs: [ssh-keygen], option_roles: {-f: write}, action_type: credential_change,
   why: makes or changes a key}
- {id: system.environment, programs: [printenv], operands: text, prints: content, action_type: read,
   why: prints the environment}

- {id: shell.quiet, programs: [":", "true", "false", test, "[", sleep, wait, exit, return, break, continue, shopt,
     umask, ulimit, unalias, hash, disown, let, getopts, clear, sync, setopt],
   operands: text, prints: nothing, action_type: read, why: changes nothing}
- {id: date, programs: [date], option_roles: {-f: read, --file: read}}
- {id: system.word, programs: [date, whoami, id, hostname, uname, nproc, arch, uuidgen, expr, pgrep, pidof],
   operands: text, prints: name, action_type: read, why: reports on the system}
- {id: system.report, programs: [echo, printf, pwd, which, whereis, type, ps, top, uptime, free, df, lsof, fuser, ss,
     netstat, jobs, history, man, help, locale, lscpu, lsblk, sw_vers, sysctl, mount, who, groups, tty, tput, getconf,
     journalctl, dmesg, nvidia-smi, cal, bc, "yes", ifconfig],
   operands: text, action_type: read, why: reports on the system}
