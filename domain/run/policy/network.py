"""What a Run may reach, and who decides about a host that it may not reach yet."""

from domain import agent_requests
from domain.network import Access, Destination, entries_of
from domain.policy.verdict import Verdict
from domain.project import Project
from domain.request import Option, Question
from domain.run.events import HostDecided
from domain.run.requests.autopilot import mode_of
from domain.run.state import Run
from domain.runner import RunnerConfig

BY_PROJECT, BY_RUNNER = "the project's hosts", "the runner's hosts"


def project_access(project: Project) -> Access:
    chosen = project.defaults.setup.network
    return Access(
        is_open=chosen == "open",
        file_may_open=project.file_network == "open",
        listed=entries_of(chosen),
        named=project.defaults.named_hosts,
    )


def access_of(run: Run, project: Project) -> Access:
    """The project's settings count as they are now, and its file as the Run's base has it."""
    in_file = run.workspace.prepared.setup.network if run.workspace.prepared else None
    decided = run.policy.hosts_decided
    return (
        project_access(project)
        .with_network(in_file)
        .but(
            answers={host: each.allowed for host, each in decided.items()},
            denials={host: in_words(each) for host, each in decided.items() if not each.allowed},
            otherwise="deny" if run.ask_agent.pending else "ask",
        )
    )


def in_words(decided: HostDecided) -> str:
    return agent_requests.told_of_host(decided.host, decided.allowed, decided.reason)


def options_for(host: str, run: Run, project: Project, runner: RunnerConfig) -> tuple[Option, ...]:
    """`runner` is the Run's runner as it is now."""
    if Destination.parse(host).matches(access_of(run, project).listed):
        return agent_requests.ALLOW_HOST, agent_requests.DENY
    for_runner = [agent_requests.ALLOW_FOR_RUNNER] if _lacks_provider(run, runner) else []
    return (
        agent_requests.ALLOW_HOST,
        agent_requests.ALLOW_FOR_PROJECT,
        *for_runner,
        agent_requests.DENY,
    )


def verdict_on(question: Question, run: Run, project: Project, runner: RunnerConfig) -> Verdict:
    access, to = access_of(run, project), Destination.parse(question.title)
    mode = mode_of(run, project)
    asks_nobody = mode in ("hands-off", "autopilot")
    if (answer := access.answers.get(to.name)) is not None:
        return Verdict(effect="allow" if answer else "deny", rule="an earlier answer")
    if access.is_open or access.decide(to, for_agent=_is_agents(run) and not asks_nobody):
        return Verdict(effect="allow", rule=BY_PROJECT)
    if _is_agents(run) and to.matches(runner.hosts or ()):
        return Verdict(effect="allow", rule=BY_RUNNER)
    if to.matches(access.listed):
        reason = "The project lists this service, but no review can undo what an agent does there."
        return Verdict(effect="ask", rule=BY_PROJECT, reason=reason)
    if _lacks_provider(run, runner):
        reason = f"The runner {runner.name} does not name the hosts of its model provider yet."
        return Verdict(effect="ask", rule=BY_RUNNER, reason=reason)
    if asks_nobody:
        reason = f"The project does not list this host, and {mode} asks nobody."
        return Verdict(effect="deny", rule=f"mode {mode}", reason=reason)
    reason = "The project does not list this host."
    if not to.is_web:
        reason += (
            " On this port it is a service, which agents ask about in each Run even if listed."
        )
    return Verdict(effect="ask", rule=BY_PROJECT, reason=reason)


def _is_agents(run: Run) -> bool:
    """Whether the connection is an agent's, and not that of a set-up, a check or a command."""
    return run.job.work == "agent" if run.job else bool(run.session)


def _lacks_provider(run: Run, runner: RunnerConfig) -> bool:
    """Release 0.1.0 did not ask for the hosts of a runner that is no preset."""
    return runner.hosts is None and not (runner.preset or runner.scripted) and _is_agents(run)
