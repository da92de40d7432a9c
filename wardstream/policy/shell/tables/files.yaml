# Programs that read and change files. The path rules give the risk, so most rows only say what an operand is.
- {id: rm.recursive, programs: [rm, grm, srm], options: [-r, -R, --recursive], operands: delete_tree}
- {id: rm, programs: [rm, grm, srm, unlink, rmdir, shred], operands: delete, value_options: [-n], prints: nothing}
- {id: rm.trees, programs: [rimraf, trash, trash-put, del-cli, wipe], operands: delete_tree}
- {id: cp.link, programs: [cp], options: [-s, -l, --symbolic-link, --link], operands: link}
- {id: install.folders, programs: [install], options: [-d, --directory], operands: create}
- {id: cp, programs: [cp, gcp, install, ditto], operands: copy, value_options: [-m, --mode, -o, -g, -S, --suffix],
   option_roles: {-t: destination, --target-directory: destination}}
- {id: mv, programs: [mv, gmv], operands: move, value_options: [-S, --suffix],
   option_roles: {-t: destination, --target-directory: destination}}
- {id: ln, programs: [ln, link], operands: link, option_roles: {-t: destination, --target-directory: destination}}
- {id: mkdir, programs: [mkdir, mkfifo], operands: create, value_options: [-m], prints: nothing}
- {id: tee, programs: [tee], operands: write, prints: content}
- {id: touch, programs: [touch, truncate, fallocate, sponge, dos2unix, unix2dos], operands: write,
   value_options: [-s, --size, -d, -t, -r, -l], prints: nothing}
- {id: editor, programs: [vi, vim, nvim, ex, ed, nano, emacs, patch], operands: write,
   option_roles: {-o: write, --directory: directory}, action_type: workspace_exec, why: edits files}
- {id: chmod.setuid, programs: [chmod], arguments: ["[ua]*+*s", "[ua]+s*", "+s", "[46][0-7][0-7][0-7]"],
   action_type: system, why: lets a program run with its owner's rights}
- {id: chmod.recursive, programs: [chmod, chown, chgrp, chattr, setfacl], options: [-R, --recursive], min_operands: 2,
   operands: write_tree, skip: 1}
- {id: chmod, programs: [chmod, chown, chgrp, chattr, setfacl], min_operands: 2, operands: write, skip: 1,
   prints: nothing}
- {id: chmod.option_as_mode, programs: [chmod, chown, chgrp, chattr, setfacl], operands: write, prints: nothing}
- {id: dd, programs: [dd], operands: dd}
- {id: tar, programs: [tar, gtar, bsdtar], operands: tar}
- {id: find, programs: [find, gfind], operands: find}
- {id: fd.exec, programs: [fd, fdfind], options: [-x, -X, --exec, --exec-batch], arguments: [rm, shred, sh, bash],
   action_type: shell_exec, why: runs a command on files that are only known at run time}
- {id: fd.run, programs: [fd, fdfind], options: [-x, -X, --exec, --exec-batch], action_type: workspace_exec,
   why: runs a program, operands: read_tree}
- {id: fd, programs: [fd, fdfind], operands: list, skip: 1, value_options: [-e, -t, -E, -d], prints: paths}
- {id: zip, programs: [zip], operands: read_tree, prints: content, action_type: workspace_write, why: makes an archive}
- {id: archive, programs: [7z, 7za, 7zz, rar, cpio, pax, jar, mksquashfs, genisoimage, restic, borg, duplicity],
   operands: read_tree, prints: content, action_type: workspace_exec, why: makes or unpacks an archive}
- {id: search.trees, programs: [rgrep, ugrep, ug, rga, sift, pt, trufflehog, gitleaks], operands: read_tree,
   action_type: workspace_exec, why: searches files}
- {id: serve.folder, programs: [http.server], operands: read_tree, skip: 1, value_options: [-b, --bind],
   option_roles: {-d: read_tree, --directory: read_tree}, action_type: workspace_exec, why: serves a folder}
- {id: unzip, programs: [unzip], operands: unzip, option_roles: {-d: destination}, action_type: workspace_write,
   why: unpacks an archive}
- {id: compress.to_output, programs: [gzip, gunzip, bzip2, bunzip2, xz, unxz, zstd], options: [-c, --stdout, -l, -t],
   operands: read}
- {id: compress.undo, programs: [gzip, bzip2, xz, zstd], options: [-d, --decompress], prints: decoded}
- {id: compress.unpack, programs: [gunzip, bunzip2, unxz], prints: decoded}
- {id: compress, programs: [gzip, gunzip, bzip2, bunzip2, xz, unxz, zstd], operands: write}

- {id: sed, programs: [sed, gsed], operands: sed, option_roles: {-e: code, --expression: code, -f: read, --file: read}}
- {id: awk, programs: [awk, gawk, mawk, nawk], operands: awk, value_options: [-F, -v, -i], option_roles: {-f: read}}
- {id: decode, programs: [base64, base32, basenc, xxd], options: [-d, -D, --decode, -r], prints: decoded}
- {id: decode.always, programs: [rev, zcat, bzcat, xzcat, uudecode], operands: read, prints: decoded}
- {id: encode, programs: [base64, base32, basenc], operands: read, value_options: [-w],
   option_roles: {-o: write, --output: write}}
- {id: openssl.decode, programs: [openssl], options: [-d], option_roles: {-out: write, -in: read}, prints: decoded}
- {id: cat, programs: [cat], operands: read, prints: content}
- {id: grep.names, programs: &grep [grep, egrep, fgrep, ggrep, zgrep, rg, ag, ack],
   options: [-l, -L, --files-with-matches, --files], prints: paths}
- {id: grep.parts, programs: *grep, unless: [-o, --only-matching, -c, -n], prints: lines}
- {id: grep.pattern_option, programs: *grep, options: [-e, --regexp, -f, --file, --files], operands: read_tree}
- {id: grep, programs: *grep, operands: read_tree, skip: 1,
   value_options: [-e, --regexp, -A, -B, -C, -m, -g, --glob, -t, --type, --include, --exclude, --exclude-dir],
   option_roles: {-f: read, --file: read, --pre: script}}
- {id: yq.in_place, programs: [yq], options: [-i, --inplace], operands: write, skip: 1}
- {id: jq, programs: [jq, yq], operands: read, skip: 1}
- {id: sort, programs: [sort, shuf], operands: read, value_options: [-k, -t],
   option_roles: {-o: write, --output: write, --compress-program: script}, prints: lines}
- {id: uniq.to_file, programs: [uniq, xxd], min_operands: 2, operands: write, skip: 1, value_options: [-l, -s, -c]}
- {id: head, programs: [head, tail], operands: read, value_options: [-n, -c], prints: lines}
- {id: lines, programs: [uniq, tac], operands: read, prints: lines}
- {id: cut, programs: [cut, paste], operands: read, value_options: [-d, -f, -c, -b]}
- {id: tr, programs: [tr], operands: text}
- {id: count, programs: [wc, md5, md5sum, shasum, sha1sum, sha256sum, sha512sum, cksum], operands: read, prints: name}
- {id: diff, programs: [diff], operands: read_tree}
- {id: view, programs: [less, more, bat, nl, od, xxd, hexdump, strings, cmp, comm, join, column, fold, fmt, expand],
   operands: read}
- {id: ls, programs: [ls, gls, eza, exa], operands: list, prints: paths}
- {id: describe, programs: [tree, stat, file, du, realpath, readlink], operands: list}
