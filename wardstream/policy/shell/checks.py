"""The outcomes that come from code rather than from a table row."""

from wardstream.policy.shell.assessment import Assessment

NOTHING = Assessment("read", "shell.nothing", "changes nothing")
UNKNOWN_PROGRAM = Assessment("workspace_exec", "program.unknown", "runs a program")

# What is not understood may do anything, which includes using the network.
UNPARSED = Assessment("shell_exec", "shell.unparsed", "cannot be parsed", network=True)
TOO_COMPLEX = Assessment("shell_exec", "shell.too_complex", "is too complex to follow", network=True)
FAILED = Assessment("shell_exec", "shell.failed", "could not be analysed", network=True)
UNRESOLVED = Assessment(
    "shell_exec", "shell.unresolved", "runs a command that is only known at run time", network=True
)
RECURSION = Assessment("shell_exec", "shell.recursion", "defines a function that calls itself")
RUNS_DOWNLOAD = Assessment("shell_exec", "code.downloaded", "runs downloaded code", network=True)
RUNS_DECODED = Assessment("shell_exec", "code.decoded", "runs encoded code", network=True)
REMOTE_SHELL = Assessment(
    "outbound_network_unknown", "code.remote_shell", "hands a shell to another machine", network=True
)
DROPS_DATA = Assessment("shell_exec", "database.drop", "drops or empties a database or table")
DESTROYS = Assessment(
    "shell_exec", "words.destroy", "tells a program to delete or destroy something", network=True
)
ACCEPTS_LOSS = Assessment("shell_exec", "words.accept_loss", "tells a program that data may be lost")
WIPES_DISK = Assessment("system", "windows.disk", "formats or clears a disk")
DISCARDS_WORK = Assessment("delete", "work.discard", "discards uncommitted work")
REHEARSES = Assessment(
    "workspace_exec", "words.rehearsal", "asks for help, rehearses, or uses a test database"
)

READ = Assessment("file_read", "path.read", "reads files")
READ_BROADLY = Assessment("file_read_sensitive", "path.read_broad", "reads a folder that holds secrets")
READ_HIDDEN = Assessment("file_read_sensitive", "path.read_hidden", "reads a path that is computed")
WRITE_INSIDE = Assessment("workspace_write", "path.write_inside", "changes workspace or temporary files")
WRITE_OUTSIDE = Assessment("file_write", "path.write_outside", "writes outside the workspace")
DELETE_OUTSIDE = Assessment("delete", "path.delete_outside", "deletes outside the workspace")
EMPTIES_WORKSPACE = Assessment("delete", "path.empty_workspace", "deletes everything in the workspace")
DELETE_TREE = Assessment("shell_exec", "path.delete_tree", "deletes recursively outside the workspace")
DELETE_WORKSPACE = Assessment("shell_exec", "path.delete_workspace", "deletes the workspace itself")
CHANGE_TREE = Assessment("system", "path.change_tree", "changes a whole home or system folder")
UNRESOLVED_PATH = Assessment("shell_exec", "path.unresolved", "changes a path that is only known at run time")

PROTECTED = Assessment("system", "wardstream.home", "touches wardstream's home or a protected path")
CALLS_SERVICE = Assessment("system", "wardstream.port", "calls wardstream's own service")
STOPS_SERVICE = Assessment("system", "wardstream.stop", "can stop wardstream")
STOPS_EVERYTHING = Assessment("system", "process.stop_all", "stops every process")

LOCAL_REQUEST = Assessment("workspace_exec", "network.loopback", "calls a service on this machine")
DOWNLOAD = Assessment("web_browse", "network.download", "fetches from the network", network=True)
REMOTE_WRITE = Assessment("send_message", "network.write", "sends a request to another machine", network=True)
UPLOAD = Assessment("outbound_network_unknown", "network.upload", "uploads local data", network=True)
RAW_SOCKET = Assessment("outbound_network_unknown", "network.socket", "opens a raw connection", network=True)
