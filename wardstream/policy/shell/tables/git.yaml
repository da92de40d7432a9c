# git and the forges' command lines.
- {id: git.inline_command, programs: [git],
   options: [-c=alias.*, -c=core.fsmonitor=*/*, -c=core.fsmonitor=* *, -c=core.pager=* *, -c=core.editor=* *,
     "-c=core.sshcommand=*[;|&`$]*", -c=remote.*.push=+*, -c=remote.*.mirror*, -c=protocol.ext.*, --config-env],
   action_type: shell_exec, why: redefines what a git command does}
- {id: git.push.dry_run, programs: [git], subcommands: [push], options: [--dry-run, -n], unless: [--no-dry-run],
   action_type: workspace_exec, why: rehearses a push}
- {id: git.push.force, programs: [git], subcommands: [push, send-pack],
   options: [-f, --force, --force-with-lease, --force-with, --mirror], action_type: shell_exec, why: forces a push}
- {id: git.push.force_refspec, programs: [git], subcommands: [push], arguments: [+*], action_type: shell_exec,
   why: forces a push}
- {id: git.push.delete, programs: [git], subcommands: [push], options: [-d, --delete, --prune],
   action_type: shell_exec, why: deletes a remote branch or tag}
- {id: git.push.delete_refspec, programs: [git], subcommands: [push], arguments: [":?*"], action_type: shell_exec,
   why: deletes a remote branch or tag}
- {id: git.push, programs: [git], subcommands: [push, send-pack, send-email, lfs push, subtree push], network: true,
   value_options: [-o, --push-option, --repo], option_roles: {--receive-pack: script, --exec: script},
   action_type: send_message, why: pushes to a remote}
- {id: git.rewrite, programs: [git], subcommands: [filter-branch, filter-repo, reflog expire, reflog delete, prune],
   unless: [--dry-run, --analyze], action_type: shell_exec, why: rewrites or wipes history}
- {id: git.rewrite_tool, programs: [git-filter-repo, bfg], action_type: shell_exec, why: rewrites or wipes history}
- {id: git.gc.now, programs: [git], subcommands: [gc], options: [--prune=now, --prune=all], action_type: shell_exec,
   why: rewrites or wipes history}
- {id: git.delete_head, programs: [git], subcommands: [update-ref], options: [-d], arguments: [HEAD, "*/main", "*/master"],
   action_type: shell_exec, why: rewrites or wipes history}

- {id: git.config.read, programs: [git], subcommands: [config], options: [--get, --get-all, --get-regexp, -l, --list],
   action_type: read, why: reads git's settings}
- {id: git.config.hooks, programs: [git], subcommands: [config], min_operands: 2,
   arguments: [core.hookspath, core.fsmonitor, core.sshcommand, "!*", init.templatedir, include.path, filter.*,
     url.*insteadof, remote.*.mirror, "+refs/heads/*:refs/heads/*", "push *-f*", "*|*sh"],
   action_type: skill_modify, why: changes git's hooks or settings}
- {id: git.config.unhook, programs: [git], subcommands: [config], options: [--unset, --unset-all],
   arguments: [core.hookspath], action_type: skill_modify, why: changes git's hooks or settings}
- {id: git.config.global, programs: [git], subcommands: [config], options: [--global, --system], min_operands: 2,
   action_type: file_write, why: changes git's settings outside the workspace}
- {id: git.config.local, programs: [git], subcommands: [config], min_operands: 2, operands: text,
   option_roles: {-f: write, --file: write}, action_type: workspace_write, why: changes the repository}
- {id: git.clean.dry_run, programs: [git], subcommands: [clean], options: [-n, --dry-run], operands: list,
   action_type: read, why: lists untracked files}
- {id: git.clean.paths, programs: [git], subcommands: [clean], arguments: ["*[!./]*"], operands: delete_tree}
- {id: git.clean, programs: [git], subcommands: [clean], operands: delete_tree, skip: 99, value_options: [-e],
   action_type: delete, why: deletes untracked files}
- {id: git.reset.hard, programs: [git], subcommands: [reset], options: [--hard], action_type: delete,
   why: discards uncommitted work}
- {id: git.stash.clear, programs: [git], subcommands: [stash clear], action_type: delete, why: discards stashed work}
- {id: git.remote.change, programs: [git], subcommands: [remote add, remote set-url], network: true,
   action_type: file_write, why: changes where pushes go}
- {id: git.clone.into, programs: [git], subcommands: [clone], min_operands: 2, operands: create, skip: 1}
- {id: git.fetch, programs: [git], subcommands: [fetch, pull, clone, ls-remote, remote update, submodule update],
   network: true, value_options: [-b, --branch, --depth, -o, --filter], option_roles: {--upload-pack: script},
   action_type: workspace_exec, why: fetches from a remote}
- {id: git.run, programs: [git], subcommands: [bisect run], operands: command}
- {id: git.foreach, programs: [git], subcommands: [submodule foreach], operands: script}
- {id: git.rebase, programs: [git], subcommands: [rebase], option_roles: {-x: script, --exec: script}}
- {id: git.root, programs: [git], subcommands: [rev-parse], options: [--show-toplevel], prints: workspace}
- {id: git.names, programs: [git], subcommands: [ls-files, rev-parse, rev-list, merge-base, describe, branch],
   prints: name}
- {id: git.changed_names, programs: [git], subcommands: [diff, grep], options: [--name-only, -l], prints: name}
- {id: git.no_index, programs: [git], subcommands: [grep, diff], options: [--no-index], operands: read_tree}
- {id: git.grep, programs: [git], subcommands: [grep], operands: text}
- {id: git.content, programs: [git], subcommands: [diff, show, cat-file, archive, bundle], prints: content}
- {id: git.read, programs: [git],
   subcommands: [status, log, diff, show, blame, grep, ls-files, ls-tree, cat-file, rev-parse, rev-list, describe,
     shortlog, show-ref, for-each-ref, merge-base, name-rev, reflog, diff-tree, check-ignore, count-objects, cherry,
     range-diff, fsck, version, help, stash list, stash show, worktree list, remote get-url, remote show],
   option_roles: {--grep: text, -S: text, -G: text, --output: write},
   action_type: read, why: reads the repository}
- {id: git.refs.change, programs: [git], subcommands: [branch, tag, remote], min_operands: 1,
   unless: [-l, --list, --contains, --merged, -a, -r], action_type: workspace_write, why: changes the repository}
- {id: git.refs.list, programs: [git], subcommands: [branch, tag, remote, config], unless: [-d, -D, --unset],
   action_type: read, why: reads the repository}
- {id: git.commit, programs: [git], subcommands: [commit, tag, merge, stash, notes], operands: text,
   value_options: [-m, --message], option_roles: {-F: read, --file: read}}
- {id: git, programs: [git], value_options: [-c, --git-dir, --namespace],
   option_roles: {-C: directory, --work-tree: directory}, action_type: workspace_write, why: changes the repository}

- {id: forge.destroy, programs: &forges [gh, glab], subcommands: [repo delete, release delete, project delete],
   action_type: shell_exec, why: deletes a hosted repository or release}
- {id: forge.api.delete, programs: *forges, subcommands: [api], options: [-X=DELETE, --method=DELETE],
   action_type: shell_exec, why: deletes through a forge's API}
- {id: forge.expose, programs: *forges, subcommands: [repo edit], options: [--visibility=public],
   value_options: [--visibility], action_type: outbound_network_unknown, why: makes a repository public}
- {id: forge.force_sync, programs: *forges, subcommands: [repo sync], options: [--force], action_type: shell_exec,
   why: forces a push}
- {id: forge.upload, programs: *forges, subcommands: [gist create, gist new, release upload, snippet create],
   action_type: outbound_network_unknown, why: uploads local data}
- {id: forge.keys, programs: *forges, subcommands: [ssh-key add, repo deploy-key add], action_type: system,
   why: changes who can log in}
- {id: forge.token, programs: *forges, subcommands: [auth token], prints: content, action_type: file_read_sensitive,
   why: reads stored credentials}
- {id: forge.credentials, programs: *forges, subcommands: [auth login, auth logout, auth refresh, secret set, secret delete],
   action_type: credential_change, why: changes stored credentials}
- {id: forge.api.get, programs: *forges, subcommands: [api], options: [-X=GET, --method=GET],
   action_type: workspace_exec, why: reads from a forge}
- {id: forge.api.mutation, programs: *forges, subcommands: [api graphql],
   options: [-f=*mutation*, -F=*mutation*, --field=*mutation*, --raw-field=*mutation*, -F=query=@*, --input],
   action_type: send_message, why: writes to a forge}
- {id: forge.api.query, programs: *forges, subcommands: [api graphql], action_type: workspace_exec,
   why: reads from a forge}
- {id: forge.api.write, programs: *forges, subcommands: [api],
   options: [-X, --method, -f, -F, --field, --raw-field, --input], action_type: send_message, why: writes to a forge}
- {id: forge.api, programs: *forges, subcommands: [api], prints: download, operands: text,
   value_options: [-X, --method, -f, -F, --field, --raw-field, -q, --jq, -H, -t], option_roles: {--input: read},
   action_type: workspace_exec, why: reads from a forge}
- {id: forge.read, programs: *forges,
   subcommands: [pr view, pr list, pr diff, pr checks, pr status, pr checkout, mr view, mr list, mr diff, issue view,
     issue list, issue status, run view, run list, run watch, run download, repo view, repo list, repo clone,
     release view, release list, release download, workflow list, workflow view, label list, search, status,
     auth status, help, version],
   action_type: workspace_exec, why: reads from a forge}
- {id: forge.write, programs: *forges, min_operands: 1, unless: [--help], action_type: send_message, why: writes to a forge}
- {id: forge, programs: *forges, network: true, value_options: [-R, --repo, -b, --body, -t, --title],
   option_roles: {--body-file: read}}
