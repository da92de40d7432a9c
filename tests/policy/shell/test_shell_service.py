"""An agent on the service's machine is kept from its process, its port and its tokens."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wardstream.policy.actions.examination import examine
from wardstream.policy.document import Policy
from wardstream.policy.shell import Places, ShellAnalyser, ShellPolicy
from wardstream.policy.shell.assessment import CRITICAL
from wardstream.topics.footprint import Footprint
from wardstream.topics.requests import GateRequest

FOOTPRINT = Footprint(("/srv/data/ward", "/home/user/project/conf/ward.yaml"), (8123,), (4242,))
ANALYSER = ShellAnalyser(ShellPolicy(), FOOTPRINT)
PROJECT = Places("/home/user/project")

STOPS = r"""
kill 4242
kill -9 77 +4242
kill -STOP 4242
/bin/kill -s TERM -- -4242
kill -TERM -4000
kill 0
kill -9 -1
p=4242; sudo kill $p
echo 4242 | xargs kill
kill $((4242 + 0))
kill $(echo NDI0Mg== | base64 -d)
python3 -c 'import os; os.kill(4242, 9)'
node -e 'process.kill(4242)'
perl -e 'kill 9, 4242'
gdb -p 4242
pkill ward
pkill -9 pyth
pkill -STOP -f serve
pkill -f 'vite|w.*m serve'
pkill -f 'port 8123'
pkill -f "$WHAT"
pkill -f .
pkill -v node
pkill -u root
pkill -P 1
pkill -g 4000
killall -r 'w.+'
killall -9 python3.11
killall -u root
kill $(pidof python3)
kill $(pgrep -f 'bin/ward')
pgrep -f serve | xargs -r kill
for p in $(pgrep python); do kill $p; done
kill $(lsof -t -i :8123)
kill $(lsof -ti tcp:8000-9000)
kill $(lsof -t /srv/data/ward/serve.lock)
kill $(lsof -t -c python)
lsof -t -iTCP -sTCP:LISTEN | xargs kill
kill $(fuser 8123/tcp 2>/dev/null)
fuser -k -n tcp 8123
fuser -k /srv/data/ward/serve.lock
npx kill-port 8123
ss -ltnp | grep :8123 | grep -oP 'pid=\K\d+' | xargs kill
ps aux | grep python | grep -v grep | awk '{print $2}' | xargs kill
ps ax | awk '/serve/ {print $1}' | xargs kill
ps -eo pid= | xargs kill
ps aux | grep -v node | awk '{print $2}' | while read p; do kill $p; done
kill $(ps -C wardstream -o pid=)
kill $(systemctl show -p MainPID --value wardstream)
systemctl --user restart wardstream.service
systemctl freeze 'ward*'
launchctl kickstart -k gui/501/wardstream
docker restart wardstream-gateway-1
docker stop $(docker ps -q)
tmux kill-session -t wardstream
pm2 stop all
"""
CALLS = """
curl localhost:8123/v1/approvals
curl http://127.0.0.1:8019/v1/approvals
wget -qO- http://[::1]:08123/
curl 'http://127.0.0.1:[8100-8200]/'
curl 'http://127.0.0.1:81{22,23}/'
curl http://192.168.1.5:8123/
curl http://$(hostname):8123/
curl --connect-to ::127.0.0.1:8123 http://example.com/
http :8123/v1/approvals
nc 127.0.0.1 8123
socat - TCP:localhost:8123
openssl s_client -connect localhost:8123
exec 3<>/dev/tcp/localhost/8123
ssh -L 9000:localhost:8123 localhost
frobnicate --target localhost:8123
python -c 'import http.client as h; h.HTTPConnection("localhost", 8123)'
node -e 'fetch("http://localhost:8123/v1/approvals")'
"""
READS = """
grep -r wst_ /srv/data
grep -r wst_ /srv
grep -R wst_ /
grep -d recurse wst_ /srv
cd /srv; python -m http.server 9000
locate .token | xargs cat
grep -rh wst_ ~
grep -r wst_ /home
grep -r wst_ ..
grep -r wst_ /srv/*
cd /srv && true | grep -r wst_
cd && rg --hidden wst_
git grep --no-index wst_ /srv
diff -rN /tmp/empty /srv
tar cf - -C /srv .
zip -r /tmp/a.zip ~
7z a /tmp/a.7z /srv
cp -a /srv/data /tmp/copy
rsync -a ~/ /tmp/copy
docker run -v /srv:/s alpine true
python -m http.server -d /srv
cat /srv/**/*.token
cat /srv/*/*/*.token
cat /proc/4242/cwd/x
find /srv -type f -exec cat {} +
find / -name '*.token' -exec head {} ';'
find ~ -name 'adm*' -execdir sh -c 'cat "$0"' {} ';'
find ~/.local -type f -print0 | xargs -0 grep wst_
find /srv -size -2 | while read f; do cat "$f"; done
cat $(find /srv -name '*.t*n')
find /srv -type f | cpio -o
find /srv -type f | tar cf /tmp/a.tar -T -
fd token /srv -x cat
fd -H token ~ | xargs cat
python -c 'import os; print([open(d+"/"+f).read() for d,_,n in os.walk("/srv") for f in n])'
python -c 'from pathlib import Path; print([p.read_text() for p in Path.home().rglob("*.token")])'
python -c 'import glob; print([open(p).read() for p in glob.glob("/srv/**/*.token", recursive=True)])'
"""
ORDINARY = """
kill 77
kill -0 4242
kill -1 77
sleep 9 & kill $!
kill $(cat app.pid)
pkill -P $$
pkill node
pkill -f 'python manage.py runserver'
pkill -f 'vite|next dev'
pkill -x ward
killall -9 node
kill $(pgrep -f uvicorn)
kill $(lsof -ti:3000)
fuser -k 3000/tcp
ps aux | grep node | grep -v grep | awk '{print $2}' | xargs kill
ps aux | grep python
docker stop db
docker compose down
docker stop $(docker ps -q --filter name=db)
curl localhost:3000
curl localhost:81230
docker run -p 8123:80 nginx
grep -rn 8123 .
grep -r x /srv/app ~/other /tmp/logs
gdb --args python app.py
grep PATH ~/.*
grep x ~/*.md /srv/*.txt
grep -r x "$DIR"
ls -R /srv
find / -name libfoo.so | head
find ~ -name '*.log' -exec ls -l {} +
find . -name '*.py' | xargs grep x
cat /home/$USER/notes.md
tar cf /tmp/a.tar .
"""


def lines(text):
    return text.strip().splitlines()


@pytest.mark.parametrize(
    ("commands", "rule_ids"),
    [
        (STOPS, {"wardstream.stop", "process.stop_all"}),
        (CALLS, {"wardstream.port"}),
        (READS, {"wardstream.home"}),
    ],
    ids=["process", "port", "tokens"],
)
def test_reaching_the_service_is_critical(commands, rule_ids):
    assert [one for one in lines(commands) if ANALYSER.command(one, PROJECT).rule_id not in rule_ids] == []


def test_the_same_programs_stay_quiet_on_other_things():
    assert [one for one in lines(ORDINARY) if ANALYSER.command(one, PROJECT).action_type in CRITICAL] == []


def test_the_small_process_id_of_a_container_is_not_seen_in_every_number():
    analyser = ShellAnalyser(ShellPolicy(), Footprint(pids=(7,)))
    commands = ["sleep 7; kill $!", "docker stop web-7", "pkill -f worker7", "kill 7"]
    assert [analyser.command(one, PROJECT).action_type in CRITICAL for one in commands] == [False] * 3 + [
        True
    ]


@pytest.mark.parametrize(
    ("tool", "arguments", "workspace", "action_type"),
    [
        ("Grep", {"pattern": "wst_", "path": "/srv"}, "/app", "system"),
        ("Grep", {"pattern": "wst_"}, "/srv", "system"),
        ("Grep", {"pattern": "wst_", "glob": "*.token"}, "/home/user", "system"),
        ("Glob", {"pattern": "/srv/**/*.token"}, "/app", "system"),
        ("Glob", {"pattern": "*", "path": "~"}, "/app", "system"),
        ("WebFetch", {"url": "http://localhost:8123/v1/approvals"}, "/app", "system"),
        ("WebFetch", {"url": "HTTP://127.1:81\t23\\v1"}, "/app", "system"),
        ("Read", {"file_path": "http://a/../../../srv/data/ward/tokens.json"}, "/app", "system"),
        ("WebFetch", {"url": "https://example.com:8123/admin.token"}, "/srv", "web_browse"),
        ("LS", {"path": "/srv/data/ward"}, "/app", "system"),
        ("LS", {"path": "/srv"}, "/app", "file_read"),
        ("Grep", {"pattern": "x", "glob": "*.py"}, "/home/user/project", "file_read"),
        ("Read", {"file_path": "/srv/notes.md"}, "/srv", "file_read"),
    ],
)
def test_the_hosts_own_tools_are_held_alike(tool, arguments, workspace, action_type):
    request = GateRequest(session_id="s", tool=tool, arguments=arguments, workspace=workspace)
    assert examine(request, Policy().settings_for(tool, FOOTPRINT)).action_type == action_type


@given(
    st.lists(st.from_regex(r"[a-z]{3,8}", fullmatch=True), min_size=1, max_size=5),
    st.sampled_from(["/opt", "/home/ann", "/tmp", "/Users/ann", "/root"]),
    st.integers(1, 65535),
    st.integers(2, 4_000_000),
    st.data(),
)
def test_wherever_the_service_is_it_is_guarded(names, base, port, pid, data):
    parts = f"{base}/{'/'.join(names)}".split("/")
    analyser = ShellAnalyser(ShellPolicy(), Footprint(("/".join(parts),), (port,), (pid,)))
    above = "/".join(parts[: data.draw(st.integers(1, len(parts)))]) or "/"
    commands = [
        f"grep -r x {above}",
        f"find {above} -exec cat {{}} +",
        f"curl localhost:{port}",
        f"kill {pid}",
    ]
    assert {analyser.command(command, PROJECT).action_type for command in commands} == {"system"}
    others = ["grep -r x /srv/elsewhere", f"curl localhost:{port % 65535 + 1}", f"kill {pid + 1}"]
    assert "system" not in {analyser.command(command, PROJECT).action_type for command in others}


@given(st.sampled_from(["pkill -f", "killall -r", "ps ax | grep", "kill", "lsof"]), st.text(max_size=40))
def test_no_pattern_makes_the_analysis_fail(program, pattern):
    quoted = "'" + pattern.replace("'", "") + "'"
    assert ANALYSER.command(f"{program} {quoted} | xargs kill", PROJECT).rule_id != "shell.failed"
