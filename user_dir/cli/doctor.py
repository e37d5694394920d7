from typing import Annotated

from typer import Exit, Option


def doctor(
    lm: Annotated[str, Option(help="The teacher to try.")] = "HuggingFaceTB/SmolLM2-135M",
) -> None:
    """Check versions, devices, precision and access to the teacher."""
    from ..diagnosis import examine

    problems = 0
    for finding in examine(lm):
        problems += finding.is_problem
        verdict = "PROBLEM" if finding.is_problem else "ok"
        print(f"{verdict:8}{finding.subject:15}{finding.report}", flush=True)
    raise Exit(1 if problems else 0)
