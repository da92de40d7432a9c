# Programs that talk to other machines.
- id: curl
  programs: [curl]
  operands: url
  value_options: [-d, --data, --data-binary, --data-raw, --data-ascii, --data-urlencode, --json, -F, --form,
    --form-string, -T, --upload-file, -X, --request, -H, --header, -u, --user, -A, --user-agent, -e, --referer, -b,
    --cookie, -m, --max-time, --connect-timeout, --retry, --retry-delay, --retry-max-time, -w, --write-out, -x, --proxy,
    --preproxy, --socks5, --socks5-hostname, --connect-to, --resolve, --url, --url-query, -K, --config, --proto, -r,
    --range, -C, -E, --cert, --key, --cacert, --max-redirs, --limit-rate, --unix-socket, --noproxy, --oauth2-bearer]
  option_roles: {-o: write, --output: write, -c: write, --cookie-jar: write, -D: write, --dump-header: write,
    --output-dir: destination}
- id: wget
  programs: [wget]
  operands: url
  value_options: [--post-data, --post-file, --body-data, --body-file, --method, --header, -U, --user-agent, -T,
    --timeout, -t, --tries, --user, --password, -e, -l, -A, -R]
  option_roles: {-O: write, --output-document: write, -P: destination, --directory-prefix: destination, -i: read}
- {id: httpie, programs: [http, https, xh, xhs], operands: url, value_options: [-a, --auth, --raw, --timeout],
   option_roles: {-o: write, --output: write}}
- {id: download, programs: [aria2c, axel, fetch, lynx, w3m, links], operands: url, option_roles: {-o: write}}

- {id: ssh.tunnel, programs: [ssh, autossh], options: [-R, -w, -o=RemoteForward*],
   action_type: outbound_network_unknown, why: opens this machine to another}
- {id: ssh, programs: [ssh, autossh, mosh], operands: ssh, skip: 1, network: true,
   value_options: [-p, -i, -l, -o, -F, -J, -L, -R, -D, -W, -w, -b, -c, -E, -e, -m, -O, -S, -Q, -B, -I],
   action_type: send_message, why: runs a command on another machine}
- {id: scp, programs: [scp], operands: transfer, value_options: [-P, -i, -o, -F, -J, -l, -c]}
- {id: rsync, programs: [rsync], operands: transfer,
   value_options: [-e, --rsh, --exclude, --include, --filter, -f, --port, --exclude-from, --files-from, --chmod]}
- {id: rclone.wipe, programs: [rclone], subcommands: [purge, delete], network: true, action_type: shell_exec,
   why: deletes remote storage}
- {id: storage.copy, programs: [aws, gsutil, gcloud, rclone, s3cmd, azcopy],
   subcommands: [s3 cp, s3 sync, s3 mv, cp, mv, rsync, storage cp, storage rsync, copy, copyto, sync, move, put],
   value_options: [--exclude, --include, --profile, --region, --acl, --endpoint-url, --content-type, --storage-class],
   operands: transfer, action_type: workspace_exec, why: copies files}
- {id: storage.upload, programs: [aws, az, rclone, hf, huggingface-cli, wormhole, croc, ffsend],
   subcommands: [s3api put-object, storage blob upload, storage blob upload-batch, rcat, upload, send], network: true,
   action_type: outbound_network_unknown, why: uploads local data}
- {id: upload, programs: [sftp, ftp, lftp, tftp, ncftpput, smbclient, pastebinit], network: true,
   action_type: outbound_network_unknown, why: uploads local data}

- {id: socket.shell, programs: [nc, ncat, netcat], options: [-e, -c, --exec, --sh-exec], network: true,
   action_type: outbound_network_unknown, why: hands a shell to another machine}
- {id: socat.shell, programs: [socat], arguments: ["exec:*", "system:*", "shell:*"], network: true,
   action_type: outbound_network_unknown, why: hands a shell to another machine}
- {id: socket, programs: [nc, ncat, netcat, telnet, socat], operands: socket, value_options: [-w, -p, -q, -s, -i]}
- {id: openssl.connect, programs: [openssl], subcommands: [s_client], operands: socket, value_options: [-servername]}
- {id: tunnel, programs: [ngrok, cloudflared, localtunnel, chisel, bore, tmate], min_operands: 1, network: true,
   action_type: outbound_network_unknown, why: opens this machine to another}
- {id: lookup, programs: [dig, nslookup, host, ping, traceroute, whois, nmap], operands: text, network: true,
   prints: download, action_type: web_browse, why: looks up another machine}
- {id: mail.attach, programs: [mail, mailx, mutt, swaks], options: [-a, -A, --attach], network: true,
   action_type: outbound_network_unknown, why: uploads local data}
- {id: mail, programs: [mail, mailx, mutt, swaks, sendmail, msmtp], value_options: [-s], network: true,
   operands: mail, action_type: send_message, why: sends an e-mail}
