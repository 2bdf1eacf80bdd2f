"""All that can happen to a Run."""

from domain.run.events.dialog import *
from domain.run.events.evidence import *
from domain.run.events.family import *
from domain.run.events.flow import *
from domain.run.events.jobs import *
from domain.run.events.life import *
from domain.run.events.people import *
from domain.run.events.policy import *
from domain.run.events.promotion import *
from domain.run.events.worktree import *

RunEvent = (
    RunLaunched
    | RunAmended
    | ChildPlanned
    | ChildLaunched
    | ChildAsked
    | ShareSpent
    | ChildStarved
    | ChildToppedUp
    | ShareRenewed
    | ChildCancelled
    | ChildEnded
    | ChildrenCutOff
    | DescendantsCounted
    | ModeCapped
    | RunConcluded
    | RunQueued
    | RunAbandoned
    | JobOrdered
    | JobEndRequested
    | UsageReported
    | BudgetWarned
    | BudgetRaised
    | LimitRaised
    | JobEnded
    | WorktreePrepared
    | WorktreeRestored
    | WorktreeLost
    | WorktreeRemade
    | TreeRecorded
    | CheckpointTaken
    | BaseMoved
    | AttemptStarted
    | ConversationOpened
    | MessageSaved
    | TurnBegan
    | MessageDelivered
    | TurnEnded
    | MessageAwaited
    | DialogClosed
    | DialogInherited
    | NodeActed
    | GatePassed
    | ReportAwaited
    | AttemptFinished
    | Routed
    | WorkInherited
    | VariableSet
    | EvidenceRecorded
    | EvidenceStaled
    | EvidenceCarried
    | RunHalted
    | NoticeWavedOn
    | HaltLifted
    | PermissionTracked
    | AgentParked
    | AgentWoken
    | RunPaused
    | RunResumed
    | HostLost
    | HostReturned
    | FlowFinished
    | PromotionRequested
    | PromotionRefused
    | RunPromoted
    | TurnAwaited
    | MergeOrdered
    | PullOvertaken
    | SetupRepeated
    | SetupAdopted
    | SetupSecretsDecided
    | ConflictDismissed
    | MethodChanged
    | BranchPublished
    | RemoteSeen
    | RemarksHeard
    | WaitBegan
    | QuestionAsked
    | QuestionAnswered
    | TakenOver
    | WorktreeHandedOver
    | ReturnRequested
    | ReturnRefused
    | TakeoverEnded
    | WorktreeRemoved
    | WorktreeKept
    | ModeChanged
    | GrantGiven
    | GrantRevoked
    | SecretGiven
    | HostDecided
    | TrafficRecorded
    | CalledUnasked
    | RunStopped
    | RunFailed
)
