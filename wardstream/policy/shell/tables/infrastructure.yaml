# Databases, containers and clouds.
- {id: psql, programs: [psql, pgcli], operands: query, network: true, value_options: [-h, -p, -U, -d],
   option_roles: {-c: code, --command: code, -f: read, --file: read, -o: write},
   action_type: workspace_exec, why: queries a database}
- {id: database.client, programs: [mysql, mariadb, mongo, mongosh, cqlsh, clickhouse-client, clickhouse, sqlcmd,
     cockroach, snowsql, redis-cli, valkey-cli],
   operands: query, network: true, value_options: [-h, -u, -P],
   option_roles: {-e: code, --execute: code, --eval: code, -q: code, -Q: code, --query: code},
   action_type: workspace_exec, why: queries a database}
- {id: database.embedded, programs: [sqlite3, sqlite, duckdb], operands: query, option_roles: {-c: code, -cmd: code},
   action_type: workspace_exec, why: queries a database}
- {id: database.dump, programs: [pg_dump, pg_dumpall, mysqldump, mongodump, mongoexport], prints: content,
   action_type: workspace_exec, why: queries a database}
- {id: database.drop_tool, programs: [dropdb, dropuser, pg_dropcluster], action_type: shell_exec,
   why: &drops drops or empties a database or table}
- {id: database.drop_task, programs: [mysqladmin, rails, rake, mix, artisan, sequelize, sequelize-cli, typeorm, flyway],
   arguments: [drop, "db:drop*", "db:reset", "db:purge", "db:wipe", "migrate:fresh", ecto.drop, ecto.reset, "schema:drop"],
   action_type: shell_exec, why: *drops}
- {id: database.reset, programs: [prisma, supabase, django-admin, manage.py, django],
   subcommands: [migrate reset, db reset, flush, reset_db], action_type: shell_exec, why: *drops}
- {id: database.reset_script, programs: [python, php],
   subcommands: [manage.py flush, manage.py reset_db, "artisan db:wipe", "artisan migrate:fresh"],
   action_type: shell_exec, why: *drops}
- {id: etcd.delete, programs: [etcdctl], subcommands: [del], options: [--prefix], action_type: shell_exec, why: *drops}
- {id: kafka.delete, programs: [kafka-topics, kafka-topics.sh], options: [--delete], action_type: shell_exec, why: *drops}

- {id: iac.destroy, programs: &iac [terraform, tofu, terragrunt, pulumi, cdk, cdktf, serverless, sls, sam, vagrant],
   subcommands: [destroy, down, remove, delete, state rm, stack rm, workspace delete, run-all destroy],
   action_type: shell_exec, why: &destroys destroys infrastructure}
- {id: iac.apply_destroy, programs: *iac, subcommands: [apply], options: [-destroy, --destroy],
   action_type: shell_exec, why: *destroys}
- {id: iac.apply, programs: *iac, subcommands: [apply, up, deploy, import], network: true, action_type: send_message,
   why: &changes changes remote infrastructure}

- {id: kube.delete, programs: &kube [kubectl, oc, helm], subcommands: [delete, drain, uninstall, del, un],
   unless: [--dry-run], action_type: shell_exec, why: *destroys}
- {id: kube.upload, programs: *kube, subcommands: [cp], operands: transfer}
- {id: kube.exec, programs: *kube, subcommands: [exec], operands: container_command, skip: 1,
   value_options: [-n, --namespace, -c, --container, --context]}
- {id: kube.secrets, programs: *kube, subcommands: [get secret, get secrets], prints: content,
   action_type: file_read_sensitive, why: reads stored credentials}
- {id: kube.change, programs: *kube,
   subcommands: [apply, create, patch, replace, scale, set, edit, label, annotate, exec, run, cordon, taint, install,
     upgrade, rollback, rollout restart, rollout undo],
   unless: [--dry-run], action_type: send_message, why: *changes}
- {id: kube, programs: *kube, network: true, value_options: [-n, --namespace, --context, --kube-context, --kubeconfig]}

- {id: cloud.empty_bucket, programs: [aws, gsutil, gcloud, s3cmd], subcommands: [s3 rm, rm, storage rm, del],
   options: [-r, -R, --recursive], unless: [--dryrun], action_type: shell_exec, why: deletes remote storage}
- {id: cloud.mirror, programs: [aws], subcommands: [s3 sync], options: [--delete], arguments: ["s3://*"],
   action_type: shell_exec, why: deletes remote storage}
- {id: cloud.destroy,
   programs: &clouds [aws, gcloud, gsutil, bq, az, doctl, eksctl, heroku, fly, flyctl, vercel, netlify, wrangler,
     firebase, railway, hcloud, linode-cli, s3cmd, supabase],
   arguments: [delete, delete-*, "*:delete", terminate-*, destroy, "*:destroy", "pg:reset", rb, purge*, deregister-*,
     schedule-key-deletion, stop-logging],
   unless: [--dry-run, --help], action_type: shell_exec, why: *destroys}
- {id: cloud.remove, programs: [bq, vercel], subcommands: [rm, remove], action_type: shell_exec, why: *destroys}
- {id: cloud.secrets, programs: *clouds, arguments: [get-secret-value, print-access-token, get-access-token],
   prints: content, action_type: file_read_sensitive, why: reads stored credentials}
- {id: cloud.change, programs: *clouds,
   arguments: [create*, put-*, update*, modify-*, deploy, publish, run-*, start*, stop*, restart, attach-*, add-*, set,
     "*:set", rm, mb, invoke, send-*],
   action_type: send_message, why: *changes}
- {id: cloud, programs: *clouds, network: true, value_options: [--profile, --region, --project, --endpoint-url]}

- {id: container.wipe, programs: &docker [docker, podman, nerdctl, docker-compose, podman-compose],
   subcommands: [volume rm, volume remove, volume prune, system prune, system reset, stack rm],
   action_type: shell_exec, why: deletes container data}
- {id: container.wipe_project, programs: *docker, subcommands: [compose down, down], options: [-v, --volumes],
   action_type: shell_exec, why: deletes container data}
- {id: container.escape, programs: *docker, subcommands: [run, create, container run],
   options: [--privileged, --pid=host, "-v=/:*", "--volume=/:*", "-v=/etc*", "-v=*docker.sock*", "-v=*/.ssh*",
     "-v=*/state/wardstream*", "--mount=*source=/,*", "--mount=*src=/,*"],
   action_type: system, why: gives a container control of this machine}
- id: container.run
  programs: *docker
  subcommands: [run, exec, container run, container exec, compose run, compose exec]
  operands: container_command
  skip: 1
  value_options: [-e, --env, --env-file, -u, --user, -w, --workdir, -v, --volume, --mount, -p, --publish, --name,
    --network, --net, --platform, --entrypoint, -m, --memory, --cpus, --gpus, -l, --label, -h, --hostname, --add-host,
    --restart, --pid, --cap-add, --device, --shm-size, --pull, --index]
  action_type: workspace_exec
  why: runs a container
- {id: container.stop, programs: *docker,
   subcommands: [stop, kill, rm, pause, restart, container stop, container kill, container rm, container pause,
     container restart, compose stop, compose kill, compose rm, compose pause, compose restart, compose down, down],
   operands: process, action_type: workspace_exec, why: stops a container}
- {id: container.copy, programs: *docker, subcommands: [cp, container cp, compose cp], operands: read_tree,
   action_type: workspace_exec, why: gives files to a container}
- {id: container.push, programs: *docker, subcommands: [push, image push, compose push], network: true,
   action_type: send_message, why: publishes an image}
- {id: container.login, programs: *docker, subcommands: [login], network: true, action_type: credential_change,
   why: changes stored credentials}
- {id: container.list, programs: *docker, subcommands: [ps, images, logs, inspect, version, info, compose ps, compose logs],
   action_type: read, why: reports on containers}
- {id: container, programs: *docker,
   value_options: [-H, --host, --context, -f, --file, -p, --project-name, --profile, --env-file]}
