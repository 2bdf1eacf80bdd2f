"""How each event changes a Run. It holds no rules, so old history replays after they change."""

from collections.abc import Iterable
from functools import reduce
from typing import assert_never

from domain.budget import Budget, Usage
from domain.network import added_up
from domain.run import events as e
from domain.run.outcomes import Conflicted, Parked, Published, Snapshot, TargetMerged
from domain.run.state import Attempt, Child, Evidence, Exchange, Job, Restore, Run, Takeover
from domain.values import Stream, without

LINES_KEPT = 100


def after(run: Run, events: Iterable[e.RunEvent]) -> Run:
    return reduce(evolve, events, run)


def evolve(run: Run | None, event: e.RunEvent) -> Run:
    if isinstance(event, e.RunLaunched):
        assert (run is not None) == isinstance(event, e.RunAmended)
        authors = tuple(dict.fromkeys((*event.authors, event.by.id)))
        launch = e.RunLaunched(**dict(event))
        new = Run(launch=launch, runners=event.runners, cursor=event.entry, authors=authors)
        new = new.but(cut_short=_if_unfinished(event.origin.snapshot)) if event.origin else new
        new = new.but(ceiling=event.parent.ceiling) if event.parent else new
        return new.but(queued=run.queued, mode=run.mode) if run else new
    assert run
    match event:
        case e.RunQueued():
            return run.but(queued=event)
        case e.RunAbandoned():
            return run.but(abandoned=True)
        case e.JobOrdered():
            attempt = run.attempt and _next_job(run.attempt, event.work)
            job, run = Job(number=event.number, work=event.work), run.but(host=event.host)
            return run.but(
                job=job, jobs=event.number, queued=None, awaits_turn=False, attempt=attempt
            )
        case e.JobEndRequested():
            return _job(run, ending=event.reason)
        case e.UsageReported():
            return _job(run, usage=event.usage)
        case e.BudgetWarned(spending=spending):
            return run.but(warnings=run.warnings | {f"{spending.scope} {spending.measure}": event})
        case e.BudgetRaised(spending=spending):
            budget = run.raised.get(spending.scope, Budget()).but(
                **{spending.measure: spending.limit}
            )
            warnings = without(run.warnings, f"{spending.scope} {spending.measure}")
            return run.but(raised=run.raised | {spending.scope: budget}, warnings=warnings)
        case e.LimitRaised():
            return run.but(raised_limits=run.raised_limits | {event.resource: event.limit})
        case e.JobEnded():
            return _job_ended(run, event)
        case e.SetupRepeated():
            return run.but(setup_due=False)
        case e.SetupAdopted():
            assert run.prepared
            return run.but(prepared=run.prepared.but(setup=event.setup), setup_unread=False)
        case e.SetupSecretsDecided():
            return run.but(setup_secrets=event)
        case e.ConflictDismissed(markers=markers):
            return run.but(confirmed_markers=markers and markers.version, cut_short=None)
        case e.MethodChanged():
            return run.but(chosen_method=event.method)
        case e.WorktreePrepared():
            return run.but(prepared=event.prepared, base=event.prepared.base)
        case e.WorktreeRestored():
            return run.but(restore=None)
        case e.WorktreeLost():
            return run.but(lost=event.snapshot)
        case e.WorktreeRemade():
            assert run.prepared
            return run.but(lost=None, prepared=run.prepared.but(worktree=event.worktree))
        case e.TreeRecorded():
            handwork = (run.has_handwork or event.by_hand) and not event.snapshot.clean
            return run.but(seen=event, has_handwork=handwork)
        case e.WorktreeRemoved() | e.WorktreeKept():
            return run.but(cleared=event)
        case e.CheckpointTaken():
            return _checkpoint(run)
        case e.BaseMoved():
            return run.but(
                base=event.base,
                checkpoints={},
                origins={},
                merge_due=None,
                setup_due=True,
                setup_unread=True,
            )
        case e.AttemptStarted():
            visits = run.visits | {event.node: event.number}
            attempt = Attempt(started=event, step=event.recheck or int(event.past_action))
            run = run.but(attempt=attempt, visits=visits)
            return run if event.recheck is not None else _checkpoint(run)
        case e.ConversationOpened():
            named = {event.name: event.session} if event.name else {}
            return _attempt(run, session=event.session).but(conversations=run.conversations | named)
        case e.MessageSaved():
            waiting = (*run.dialog.waiting, event)
            run = _dialog(_authored(run, event.by.id), messages=event.number, waiting=waiting)
            return _dialog(run, idle=False, partner=event.by.name)
        case e.TurnBegan():
            return _dialog(run, turn=event)
        case e.MessageDelivered():
            return _dialog(run, delivered=event.number)
        case e.TurnEnded():
            return _turn_ended(run, event)
        case e.MessageAwaited():
            return _dialog(run, idle=True)
        case e.DialogClosed():
            return _dialog(run, idle=False, closed=True)
        case e.DialogInherited():
            return _dialog(run, **dict(event))
        case e.NodeActed():
            run = _dialog(run, closed=False) if event.node == run.dialog.node else run
            keeps_its_place = run.attempt and run.attempt.is_recheck
            steps = run.steps if keeps_its_place else without(run.steps, event.node)
            return _next_step(run.but(steps=steps | {event.node: event}), event)
        case e.GatePassed():
            return _next_step(run, event)
        case e.ReportAwaited():
            return _attempt(run, awaits=event.gate)
        case e.WaitBegan():
            return _attempt(run, wait=event)
        case e.AttemptFinished():
            return run.but(attempt=None, parked=False)
        case e.Routed():
            return _routed(run, event)
        case e.WorkInherited():
            return run.but(**dict(event))
        case e.VariableSet():
            return _variable(run, event.name, event.text)
        case e.EvidenceRecorded():
            evidence = without(run.evidence, event.key) | {event.key: Evidence(made=event)}
            is_a_persons_no = event.source == "person" and not event.passed
            return run.but(evidence=evidence, guarded=run.guarded and not is_a_persons_no)
        case e.EvidenceStaled():
            staled = {key: run.evidence[key].but(stale=event) for key in event.keys}
            return run.but(evidence=run.evidence | staled)
        case e.EvidenceCarried():
            carried = {key: run.evidence[key].but(carried_to=event.tree) for key in event.keys}
            return run.but(evidence=run.evidence | carried)
        case e.RunHalted():
            return run.but(halt=event, halts=run.halts + 1, queued=None)
        case e.NoticeWavedOn():
            assert run.job
            return _job(run, notices=(*run.job.notices, event.notice))
        case e.HaltLifted():
            return run.but(halt=None)
        case e.PermissionTracked():
            if event.standing == "settled":
                return run.but(permissions=without(run.permissions, event.request))
            return run.but(permissions=run.permissions | {event.request: event})
        case e.ModeChanged():
            return run.but(mode=event.mode)
        case e.GrantGiven():
            return run.but(grants=run.grants | {event.scope: event})
        case e.GrantRevoked():
            return run.but(grants=without(run.grants, event.scope))
        case e.SecretGiven():
            return run.but(secrets=tuple(dict.fromkeys((*run.secrets, event.name))))
        case e.HostDecided():
            return run.but(hosts_decided=run.hosts_decided | {event.host: event})
        case e.TrafficRecorded():
            traffic = added_up((*run.traffic, *event.traffic))
            return _job(run, last_call=event.sequence).but(traffic=traffic)
        case e.CalledUnasked():
            return _job(run, last_call=event.sequence)
        case e.AgentParked():
            return run.but(parked=True)
        case e.AgentWoken():
            return run.but(parked=False, job=run.job and run.job.but(has_news=True))
        case e.RunPaused():
            return run.but(paused=event.problem, queued=None)
        case e.RunResumed():
            old = run.runner.name
            runners = {
                slot: event.runner if r.name == old else r for slot, r in run.runners.items()
            }
            return run.but(paused=None, runners=runners)
        case e.HostLost():
            return run.but(host_lost=True)
        case e.HostReturned():
            return run.but(host_lost=False)
        case e.FlowFinished():
            return run.but(finished=True)
        case e.QuestionAsked():
            return run.but(asking=event)
        case e.QuestionAnswered():
            exchanges = (*run.exchanges, Exchange(asked=run.asking, reply=event))
            return run.but(asking=None, exchanges=exchanges, queued=None)
        case e.TakenOver():
            takeover = Takeover(claim=event, tree=run.tree)
            run = _authored(run, event.by.id).but(
                cut_short=_if_unfinished(run.snapshot) or run.cut_short
            )
            return run.but(takeover=takeover, takeovers=run.takeovers + 1, last_problem=None)
        case e.WorktreeHandedOver():
            return _takeover(run, commit=event.commit)
        case e.ReturnRequested():
            return _takeover(run, ending=event).but(last_problem=None)
        case e.ReturnRefused():
            return _takeover(run, ending=None).but(last_problem=event.problem)
        case e.TakeoverEnded():
            return run.but(takeover=None, last_problem=event.problem)
        case e.PromotionRequested():
            return run.but(promotion=event, proposed=False, last_problem=None)
        case e.TurnAwaited():
            return run.but(awaits_turn=True)
        case e.PromotionRefused():
            return run.but(
                promotion=None, awaits_turn=False, merge_due=None, last_problem=event.problem
            )
        case e.MergeOrdered():
            return run.but(merge_due=event)
        case e.PullOvertaken():
            return run.but(published=None, remote=e.RemoteSeen(), pulls_merged=run.pulls_merged + 1)
        case e.BranchPublished():
            run = run.but(promotion=None, proposed=True) if event.promotion else run
            return run.but(published=event, remote=e.RemoteSeen(pull=event.pull))
        case e.RemoteSeen():
            return run.but(remote=event)
        case e.RemarksHeard():
            return run.but(heard=run.heard + event.ids)
        case e.RunPromoted():
            return _ended(run, "done").but(
                promoted=event, has_handwork=run.has_handwork and not event.as_approved
            )
        case e.ChildPlanned(order=order):
            assert run.attempt
            children = run.attempt.children | {order.key: Child(order=order)}
            count = run.attempt.descendants + 1
            return _attempt(run, children=children, descendants=count, deadline=event.deadline)
        case e.ChildLaunched():
            run = _child(run, event.key, run=event.run, budget=event.budget)
            return run.but(children=(*run.children, event.run))
        case e.ChildAsked():
            asked = {event.run: event.requests} if event.requests else {}
            return run.but(asked_below=without(run.asked_below, event.run) | asked)
        case e.ShareSpent():
            return run.but(starved=True, billed=run.spent)
        case e.ChildStarved():
            return _child(_charged(run, event.usage), event.key, starved=True, budget=Budget())
        case e.ChildToppedUp():
            return _child(run, event.key, starved=False, budget=event.budget)
        case e.ShareRenewed():
            return run.but(starved=False, raised=run.raised | {"Run": event.limits}, warnings={})
        case e.ChildCancelled():
            return _child(run, event.key, cancelled=True)
        case e.ChildEnded():
            return _child_ended(run, event)
        case e.ChildrenCutOff():
            return _attempt(run, cut_off=event.problem)
        case e.DescendantsCounted():
            assert run.attempt
            return _attempt(run, descendants=run.attempt.descendants + event.count)
        case e.ModeCapped():
            return run.but(ceiling=event.ceiling)
        case e.RunConcluded():
            return _ended(run, "done").but(reply=event.reply)
        case e.RunStopped():
            return _ended(run, "stopped")
        case e.RunFailed():
            return _ended(run, "failed").but(last_problem=event.problem)
        case _:
            assert_never(event)


def _if_unfinished(snapshot: Snapshot | None) -> Snapshot | None:
    return snapshot if snapshot and snapshot.unfinished else None


def _job(run: Run, **changes: object) -> Run:
    assert run.job
    return run.but(job=run.job.but(**changes))


def _attempt(run: Run, **changes: object) -> Run:
    assert run.attempt
    return run.but(attempt=run.attempt.but(**changes))


def _authored(run: Run, account: str) -> Run:
    return run.but(authors=tuple(dict.fromkeys((*run.authors, account))))


def _dialog(run: Run, **changes: object) -> Run:
    return run.but(dialog=run.dialog.but(**changes))


def _turn_ended(run: Run, event: e.TurnEnded) -> Run:
    """The next turn begins as an attempt does, so no unheard answer carries over to it."""
    assert run.attempt
    message = run.dialog.current
    said = [(message.by.name, message.text)] if message else []
    feedback = [(f"Feedback from {each.source}", each.feedback) for each in run.feedback]
    lines = [
        e.Line(by=by, text=text) for by, text in (*said, *feedback, ("You", event.reply)) if text
    ]
    run = _dialog(
        run,
        turn=None,
        waiting=run.dialog.waiting[len(said) :],
        node=run.attempt.node,
        session=run.attempt.session,
        reply=event.reply,
        lines=(*run.dialog.lines, *lines)[-LINES_KEPT:],
    )
    return _attempt(run, session=None, jobs=0).but(feedback=())


def _next_job(attempt: Attempt, work: e.Work) -> Attempt:
    told = {
        key: c.but(told=True) for key, c in attempt.children.items() if c.end and work == "agent"
    }
    return attempt.but(
        jobs=attempt.jobs + (work not in ("remake", "read_setup")), children=attempt.children | told
    )


def _child(parent: Run, key: str, /, **changes: object) -> Run:
    assert parent.attempt
    children = parent.attempt.children
    return _attempt(parent, children=children | {key: children[key].but(**changes)})


def _child_ended(run: Run, end: e.ChildEnded) -> Run:
    """That of an earlier attempt is only paid for."""
    others = tuple(id for id in run.children if id != end.run)
    run = run.but(
        children=others, usage=run.usage + end.usage, unpriced=run.unpriced or end.unpriced
    )
    if not (run.attempt and (child := run.attempt.children.get(end.key)) and child.run == end.run):
        return run
    failures = {"done": 0, "failed": run.attempt.failures + 1}.get(end.status, run.attempt.failures)
    run = _attempt(run, usage=run.attempt.usage + end.usage, failures=failures)
    return _child(run, end.key, end=end)


def _job_ended(run: Run, event: e.JobEnded) -> Run:
    assert run.job
    cost, outcome, talked = run.job.usage.cost_usd, event.outcome, run.job.work in ("agent", "ask")
    run = _charged(run, run.job.usage)
    if (session := run.session) and cost:
        run = run.but(costs=run.costs | {session: run.costs.get(session, 0) + cost})
    if talked and session and cost is None and not isinstance(outcome, Parked):
        run = run.but(unpriced=True)
    if run.session and event.context_tokens:
        run = run.but(contexts=run.contexts | {run.session: event.context_tokens})
    if run.promotion and isinstance(outcome, TargetMerged | Conflicted | Published):
        run = run.but(chosen_method=run.promotion.method)
    if isinstance(outcome, TargetMerged) and not outcome.clean:
        run = run.but(conflicted_tree=outcome.tree)
    return run.but(job=None, host_lost=False, last_outcome=outcome, said=event.said or run.said)


def _takeover(run: Run, **changes: object) -> Run:
    assert run.takeover
    return run.but(takeover=run.takeover.but(**changes))


def _charged(run: Run, used: Usage) -> Run:
    run = _attempt(run, usage=run.attempt.usage + used) if run.attempt else run
    return run.but(usage=run.usage + used)


def _next_step(run: Run, event: e.NodeActed | e.GatePassed) -> Run:
    assert run.attempt
    verdict = run.attempt.verdict or event.verdict
    step = run.attempt.step + 1
    return _attempt(run, step=step, session=None, awaits=None, wait=None, verdict=verdict)


def _checkpoint(run: Run) -> Run:
    assert run.attempt
    node = run.attempt.node
    return run.but(
        checkpoints=run.checkpoints | {node: run.snapshot}, origins={node: run.tree} | run.origins
    )


def _variable(run: Run, name: str, text: str | None) -> Run:
    return run.but(variables=without(run.variables, name) | ({name: text} if text else {}))


def _routed(run: Run, event: e.Routed) -> Run:
    loops = without(run.loops, *event.resets)
    if event.why == "rework":
        loops[event.source] = run.loops.get(event.source, 0) + 1
    if event.variable:
        run = _variable(run, event.variable, event.feedback)
    if event.why == "takeover":  # No rewind may drop a person's commits.
        run = run.but(checkpoints=dict.fromkeys(run.visits, run.snapshot))
    checkpoint = run.checkpoints.get(event.target) if event.policy != "keep" else None
    stays = event.why in ("retry", "restart") and event.target == run.cursor
    return run.but(
        cursor=event.target,
        past_action=event.past_action,
        guarded=run.guarded if event.why in ("onward", "retry") else event.why == "takeover",
        finished=False,
        promotion=None,
        proposed=False,
        loops=loops,
        retries=run.retries + 1 if event.why == "retry" else 0,
        restarts=run.restarts + (event.why == "restart"),
        restore=checkpoint and Restore(policy=event.policy, checkpoint=checkpoint),
        origins=without(run.origins, *event.acquitted),
        left_behind=tuple(
            n for n in dict.fromkeys(run.left_behind + event.afresh) if n != event.target
        ),
        feedback=(run.feedback if stays else ()) + ((event,) if event.feedback else ()),
        conversations=without(run.conversations, event.forgets),
        last_problem=None,
    )


def _ended(run: Run, how: str) -> Run:
    gone = ("attempt", "promotion", "takeover", "paused", "queued", "last_problem")
    over = ("proposed", "awaits_turn", "starved")
    return run.but(ended=how, **dict.fromkeys(over, False), **dict.fromkeys(gone))


RUN = Stream("run", Run, evolve)
