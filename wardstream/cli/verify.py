"""verify: whether the trail is as it was written."""

import click

from wardstream.cli.common import config_option
from wardstream.cli.display import counted, progress_bar
from wardstream.cli.trail_access import TrailRequest, trail_lines
from wardstream.errors import WardstreamError
from wardstream.topics.encoding import Json


@click.command()
@click.option("--other-logs", is_flag=True, help="Accept chains of other deployments, by their links alone.")
@config_option
def verify(other_logs: bool) -> None:
    """Check every hash, link and column of the trail.

    Exits 1 and names the first bad record if anything was changed.
    """
    path = f"/v1/verify?other_logs={other_logs}"
    request = TrailRequest("GET", path, None, lambda trail: trail.verify(other_logs=other_logs))
    last: Json = {}
    with progress_bar() as progress:
        task = progress.add_task("Verifying", total=None)
        for last in trail_lines(request):
            if "progress" in last:
                progress.update(task, completed=last["progress"]["records"], total=last["progress"]["total"])
    if "broken" in last:
        raise WardstreamError(f"the trail does not verify: {last['broken']['message']}")
    if "verified" not in last:
        raise WardstreamError("the service's answer was cut short, so the trail is not verified")
    records, chains = last["verified"]["records"], last["verified"]["chains"]
    if records == 0:
        raise WardstreamError("the archive is empty, and there is no decision log to fill it from")
    click.echo(f"Verified {counted(records, 'record')} in {counted(chains, 'chain')}.")
