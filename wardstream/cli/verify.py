"""verify: whether the trail is as it was written."""

import click

from wardstream.cli.common import config_option
from wardstream.cli.display import counted
from wardstream.cli.trail_access import TrailRequest, lines_with_progress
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
    last: Json = [{}, *lines_with_progress(request, "Verifying")][-1]
    if "broken" in last:
        raise WardstreamError(f"the trail does not verify: {last['broken']['message']}")
    if "verified" not in last:
        raise WardstreamError("the service's answer was cut short, so the trail is not verified")
    records, chains = last["verified"]["records"], last["verified"]["chains"]
    if records == 0:
        raise WardstreamError("the archive is empty, and there is no decision log to fill it from")
    click.echo(f"Verified {counted(records, 'record')} in {counted(chains, 'chain')}.")
