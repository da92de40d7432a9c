# Programs that run other commands or code.
- {id: sudo.edit, programs: [sudo], options: [-e, --edit], operands: write}
- {id: sudoedit, programs: [sudoedit], operands: write}
- {id: sudo, programs: [sudo, doas, pkexec, run0], operands: command,
   value_options: [-u, --user, -g, --group, -p, --prompt, -C, -h, --host, -r, -t, -T, -U],
   option_roles: {-D: directory, --chdir: directory}}
- {id: runuser, programs: [runuser], operands: command, value_options: [-u, -l, -g],
   option_roles: {-c: script, --command: script}}
- {id: script, programs: [script, sg], operands: command, skip: 1, option_roles: {-c: script, --command: script}}
- {id: su, programs: [su], operands: command, skip: 2, value_options: [-s, --shell, -g],
   option_roles: {-c: script, --command: script}}
- {id: env, programs: [env, genv], operands: command, value_options: [-u, --unset, -S, --split-string, -P, -a],
   option_roles: {-C: directory, --chdir: directory}, prints: content}
- {id: wrapper, programs: [nohup, setsid, command, builtin, busybox, toybox, caffeinate, unbuffer, chronic, eatmydata,
     fakeroot, torsocks, proxychains, proxychains4, noglob, nocorrect, unshare, firejail, valgrind, catchsegv, shx, winpty,
     cross-env, systemd-inhibit, dbus-launch, setpriv, prlimit],
   operands: command}
- {id: exec, programs: [exec], operands: command, value_options: [-a]}
- {id: time, programs: [time, gtime], operands: command, value_options: [-f, --format],
   option_roles: {-o: write, --output: write}}
- {id: nice, programs: [nice, ionice], operands: command, value_options: [-n, --adjustment, -c, --class]}
- {id: stdbuf, programs: [stdbuf], operands: command, value_options: [-i, -o, -e]}
- {id: trace, programs: [strace, ltrace], operands: command, value_options: [-e, -p, -s], option_roles: {-o: write}}
- {id: nsenter, programs: [nsenter], operands: command, value_options: [-t, --target]}
- {id: sshpass, programs: [sshpass], operands: command, value_options: [-p, -f]}
- {id: xvfb, programs: [xvfb-run], operands: command, value_options: [-s, -n, -e, -f]}
- {id: dotenv, programs: [dotenv], operands: command, value_options: [-e, -f]}
- {id: timeout, programs: [timeout, gtimeout], operands: command, skip: 1,
   value_options: [-s, --signal, -k, --kill-after]}
- {id: wrapper.with_setting, programs: [taskset, chrt, gosu, su-exec, faketime, setarch], operands: command, skip: 1}
- {id: flock, programs: [flock], operands: command, skip: 1, value_options: [-w, -E],
   option_roles: {-c: script, --command: script}}
- {id: chroot, programs: [chroot], operands: container_command, skip: 1}
- {id: watch, programs: [watch], operands: script, value_options: [-n, --interval]}
- {id: tmux.start, programs: [tmux], subcommands: [new, new-session, new-window, split-window, run-shell, run],
   operands: script, value_options: [-s, -t, -n, -x, -y, -e], option_roles: {-c: directory},
   action_type: workspace_exec, why: runs a program}
- {id: tmux.type, programs: [tmux], subcommands: [send-keys, send], operands: script, value_options: [-t],
   action_type: workspace_exec, why: runs a program}
- {id: screen, programs: [screen], operands: command, value_options: [-S, -c, -p]}
- {id: xargs, programs: [xargs, gxargs, parallel], operands: xargs,
   value_options: [-I, -J, -n, --max-args, -P, --max-procs, -j, -L, -d, --delimiter, -s, -E],
   option_roles: {-a: read, --arg-file: read}}

- id: project.run
  programs: [uv, poetry, pipenv, pdm, hatch, rye, pixi, pipx, conda, mamba, micromamba]
  subcommands: [run, tool run]
  operands: command
  value_options: [--with, --python, -p, --project, --extra, --group, --package, --env-file, --from, --spec, -n, --name,
    --prefix, -e, --index]
  option_roles: {--directory: directory, --cwd: directory}
  action_type: workspace_exec
  why: runs a program
- {id: project.exec, programs: [npm, pnpm, yarn, bun, bundle, pyenv, rbenv, asdf], subcommands: [exec, dlx, x],
   operands: command, value_options: [-p, --package, -w, --workspace], option_roles: {-c: script, --call: script},
   action_type: workspace_exec, why: runs a program}
- {id: package.run, programs: [npx, pnpx, bunx, uvx], operands: command,
   value_options: [-p, --package, --from, --with, --python], option_roles: {-c: script, --call: script},
   action_type: workspace_exec, why: runs a program}
- {id: environment.exec, programs: [direnv, aws-vault], subcommands: [exec], operands: command, skip: 1,
   action_type: workspace_exec, why: runs a program}
- {id: mise.exec, programs: [mise], subcommands: [exec, x], operands: command, option_roles: {-c: script},
   action_type: workspace_exec, why: runs a program}
- {id: nix.run, programs: [nix-shell], option_roles: {--run: script, --command: script}}

- {id: shell.syntax_check, programs: &shells [sh, bash, zsh, dash, ksh, ash, mksh, rbash, fish, csh, tcsh],
   options: [-n], unless: [-c, -i], min_operands: 1, operands: read}
- {id: shell, programs: *shells, operands: shell, value_options: [-o, -O, --rcfile, --init-file]}
- {id: python, programs: [python, pypy, ipython, py], operands: code, value_options: [-W, -X], option_roles: {-c: code},
   action_type: workspace_exec, why: runs an interpreter}
- {id: node, programs: [node, nodejs, tsx, ts-node], operands: code, value_options: [-r, --require, --import],
   option_roles: {-e: code, --eval: code, -p: code, --print: code}, action_type: workspace_exec, why: runs an interpreter}
- {id: php, programs: [php], operands: code, value_options: [-d], option_roles: {-r: code},
   action_type: workspace_exec, why: runs an interpreter}
- {id: deno.remote, programs: [deno, bun], subcommands: [run], arguments: ["http://*", "https://*"], network: true,
   action_type: shell_exec, why: runs downloaded code}
- {id: deno, programs: [deno, bun], subcommands: [run], operands: code, action_type: workspace_exec,
   why: runs an interpreter}
- {id: powershell.encoded, programs: [pwsh, powershell], options: [-enc, -ec, -EncodedCommand, -encodedcommand],
   action_type: shell_exec, why: runs encoded code}
- {id: powershell, programs: [pwsh, powershell], operands: powershell, action_type: workspace_exec,
   why: runs an interpreter}
- {id: cmd, programs: [cmd], operands: cmd, action_type: workspace_exec, why: runs an interpreter}
- {id: robocopy, programs: [robocopy], operands: robocopy, action_type: workspace_exec, why: copies folders}
- {id: wsl.unregister, programs: [wsl, wslconfig], options: [--unregister], action_type: shell_exec,
   why: deletes a Linux distribution with its files}
- {id: wsl, programs: [wsl], operands: command, value_options: [-d, --distribution, -u, --user, --shell-type],
   option_roles: {--cd: directory}, action_type: workspace_exec, why: runs a program}
- {id: interpreter, programs: [perl, ruby, lua, luajit, rscript, julia, osascript, tclsh, expect],
   operands: code, value_options: [-M, -I, -r], option_roles: {-e: code, -E: code},
   action_type: workspace_exec, why: runs an interpreter}
