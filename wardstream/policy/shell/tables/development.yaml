# Build and package tools. Anything not listed counts as an unknown program, which suits most of them.
- {id: package.withdraw, programs: [npm, pnpm, yarn, cargo, gem], subcommands: [unpublish, yank], network: true,
   action_type: shell_exec, why: withdraws a published package}
- {id: package.publish, programs: [npm, pnpm, yarn, bun, cargo, poetry, uv, hatch, flit, pdm, twine, gem, mvn, dotnet],
   subcommands: [publish, npm publish, upload, push, deploy, nuget push], unless: [--dry-run], network: true,
   value_options: [--registry, --repository-url], action_type: send_message, why: publishes a package}
- {id: package.login, programs: [npm, pnpm, yarn, cargo], subcommands: [login, adduser, token, owner], network: true,
   action_type: credential_change, why: changes stored credentials}
- {id: package.install,
   programs: [npm, pnpm, yarn, bun, pip, pipx, uv, poetry, conda, mamba, cargo, gem, bundle, go, composer, brew, apt,
     apt-get, dnf, yum, apk],
   subcommands: [install, i, ci, add, get, sync, update, upgrade, download, pip install, tool install, mod download],
   network: true, action_type: workspace_exec, why: installs packages}
- {id: shell.setup,
   programs: [ssh-agent, pyenv, rbenv, nodenv, direnv, mise, fnm, brew, conda, micromamba, starship, zoxide, opam,
     minikube],
   arguments: [init, hook, shell.*, activate, env, export, shellenv, docker-env, virtualenv-init], prints: nothing}
- {id: shell.setup_agent, programs: [ssh-agent, dircolors], prints: nothing}
- {id: build, programs: [make, gmake, ninja], option_roles: {-C: directory}, action_type: workspace_exec,
   why: runs a build}
- {id: compile, programs: [gcc, g++, cc, clang, clang++, rustc], option_roles: {-o: write},
   action_type: workspace_exec, why: runs a build}
- {id: go.build, programs: [go], subcommands: [build], option_roles: {-o: write}, action_type: workspace_exec,
   why: runs a build}
