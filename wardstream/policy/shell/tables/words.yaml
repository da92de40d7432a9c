# The words that command lines have in common, by which a program is judged that has no row. A word is split at
# punctuation and capitals, so `batch-delete-image`, `db:drop` and `DeleteInstance` each have a verb.

# These destroy whatever they are given.
destroying: [delete, destroy, drop, purge, wipe, terminate, truncate, erase, nuke, obliterate, teardown, deprovision,
  decommission, expunge, flushall, flushdb, dropall, dropdb, deleteall, rb, rmr, deregister]
# These also name everyday chores. They count with stored data, a remote target, or a flag that skips a question.
removing: [remove, rm, del, reset, down, prune, forget, uninstall, unregister, undeploy, empty, flush, recreate,
  unpublish, revoke, evict]
# These count only with a database.
rebuilding: [clean, clear, fresh, refresh, reinit, rebuild, redo]
undoing: [rollback, undo, downgrade, revert, down]
# After one of these, a verb is only a name: `get delete-me`, `generate migration DropUsers`.
harmless: [get, list, ls, describe, show, view, info, status, help, man, doc, docs, explain, search, find, grep, query,
  log, logs, diff, plan, preview, test, tests, check, lint, format, fmt, parse, validate, verify, add, create, new,
  generate, gen, g, make, makemigrations, revision, init, install, build, compile, completion, inspect, cat, echo,
  print, export, commit, checkout, branch, open, edit, set, put, enable, cancel, undelete, why, bench, comment]
# These read query text without running it.
reading_text: [lint, format, fmt, fix, parse, explain, grep, search, test, commit, issue, pr, mr, comment, transpile]

databases: [db, dbs, database, databases, schema, schemas, sql, table, tables, migrate, migration, migrations, keyspace,
  collection, collections, orm, ecto, doctrine, pg, postgres, postgresql, mysql, mongo, mongodb, redis, d1, flyway,
  liquibase, alembic, goose, dbmate, sqitch, prisma, drizzle, knex, sequelize, typeorm, diesel, sqlx, atlas, phinx,
  aerich, kysely, hasura, etcdctl]
resources: [bucket, buckets, volume, volumes, cluster, clusters, instance, instances, server, servers, vm, stack, stacks,
  topic, topics, queue, queues, stream, streams, snapshot, snapshots, backup, backups, secret, secrets, namespace,
  project, projects, app, apps, site, sites, service, services, deployment, deployments, tenant, tenants, org, account,
  user, users, domain, domains, dns, zone, repo, repository, storage, kv, kubernetes, k8s, infra, data, function,
  functions, disk, disks, dataset, datasets]
remote: [prod, production, remote, staging, stage, live, region, subscription, tenant, org]
scratch: [cache, caches, tmp, temp, scratch, build, dist, node, modules, venv, pyc, coverage, artifacts, generated,
  unused, imports, whitespace, comments, console, debug]

skipping_questions: [-y, -f, --yes, --force, --confirm, --no-confirm, --noconfirm, --auto-approve, -auto-approve,
  --assume-yes, --no-prompt, --no-input, --noinput, --non-interactive, --no-interaction, --skip-confirmation,
  --skip-confirm, --silent, --recursive, --all, -all, --prune]
rehearsing: [dryrun, whatif, previewonly, pretend, noop, simulate]
# The value of one of these is prose, or picks something by name.
naming: [-k, -t, -m, -run, -g, --grep, --filter, --match, --name, --title, --body, --message, --description, --search,
  --label, --tag, --comment, --notes, --text, --prompt, --pattern, --regexp, --exclude, --include, --subject, --reason]

# They change only what can be installed or built again, or take the names of tests and files.
local_programs: [pip, pipx, uv, poetry, pdm, hatch, pipenv, rye, pixi, conda, mamba, micromamba, cargo, rustup, go, gem,
  bundle, brew, apt, apt-get, apt-cache, dpkg, dnf, yum, apk, pacman, zypper, snap, flatpak, nix, nix-env, nix-store,
  choco, winget, scoop, nvm, fnm, pyenv, rbenv, asdf, sdk, volta, pytest, py.test, unittest, tox, nox, jest, vitest,
  mocha, ava, playwright, cypress, rspec, phpunit, ctest, bats, test, runtests, ruff, black, isort, flake8, pylint,
  mypy, pyright, autoflake, eslint, prettier, tsc, gofmt, golangci-lint, cmake, bazel, ccache, pre-commit, code, subl,
  open, xdg-open, man, tldr, info, pydoc, apropos, whatis, type, tmux, kind, k3d, minikube, colima, ollama, xcrun,
  jupyter, ctags, convert, magick, ffmpeg, pandoc, defaults, ssh-add, ssh-keygen, coverage, claude, codex, gemini, say,
  docker, podman, nerdctl, docker-compose, podman-compose, git, hg, svn, jj, sl, gcc, g++, cc, clang, rustc, javac]
# Their operands are the names of a project's tasks, most of which only tidy a build.
task_runners: [npm, pnpm, yarn, bun, make, gmake, just, task, rake, gradle, gradlew, mvn, mvnw, sbt, ant, mix, composer,
  invoke, inv, poe, nx, turbo, lerna, gulp, grunt, mise, ninja]
# A variable with one of these in its name, such as $PYTHON or $NPM_BIN, is taken to hold that program.
tool_variables: {python: python, py: python, pip: pip, pytest: pytest, uv: uv, poetry: poetry, node: node, npm: npm,
  npx: npx, pnpm: pnpm, yarn: yarn, cargo: cargo, rustc: rustc, go: go, cc: cc, cxx: g++, gcc: gcc, clang: clang,
  make: make, cmake: cmake, java: java, javac: javac, mvn: mvn, maven: mvn, gradle: gradle, ruby: ruby, bundle: bundle,
  perl: perl, php: php, composer: composer, dotnet: dotnet, git: git, sed: sed, awk: awk, grep: grep, tar: tar,
  docker: docker, kubectl: kubectl, helm: helm, terraform: terraform, ruff: ruff, mypy: mypy, tox: tox, editor: vi,
  pager: less}
