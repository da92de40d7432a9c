"""What a host's plugin runs in an outage, with the hook's flags and a call on stdin. Only a plain read may go on."""

import json
import sys

from wardstream.cli.plain_reads import is_plain_read
from wardstream.hosts.hook.host import GO_ON, STOP, Answer
from wardstream.hosts.hook.options import Options
from wardstream.hosts.plugin.host import PluginHost

if __name__ == "__main__":
    host = PluginHost(sys.argv[1])
    event = host.event(json.load(sys.stdin.buffer))
    action = GO_ON if is_plain_read(event, Options(host, sys.argv[1:])) else STOP
    print(json.dumps(host.reply(event, Answer(action))))
