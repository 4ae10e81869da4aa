"""A run's agent and environment, and the loop between them: inits, swaps and evaluation."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from ..adapters.trainer import TrainerAgent
from ..components.handle import InProcessHandle
from ..components.records import Choice, ComponentRecord
from ..core.checked import CheckedEnvironment
from ..core.errors import OrderError, Role, StoppedError, UnsupportedError
from ..core.loop import Loop
from ..core.seeds import derive
from ..core.solving import criterion_for
from ..core.spec import TaskSpec
from ..core.status import STOP_NOW
from ..results.manifest import Cause, spans
from ..results.recorder import EpisodeLog, RecorderState
from .budget import Budget
from .checkpoints import Checkpointer
from .components import AnyHandle, RunComponents
from .copies_loop import CopiesLoop
from .evaluation import EvaluationTask, Evaluator
from .restoring import Restorer, restore_wrappers

_STEPS_WITH_NO_END = 2_000_000


class RunState:
    """Making one waits for both components, and configures them."""

    def __init__(self, components: RunComponents, restorer: Restorer) -> None:
        self.components, self._restorer = components, restorer
        self.plan, self.status = plan, status = components.plan, components.status
        restorer.prepare_agent(components.agent)
        plan.refuse_useless_copies(components.agent.hello.capabilities)
        if plan.has_copies and not isinstance(components.agent, InProcessHandle):
            raise UnsupportedError("a trainer that is served or attached cannot have copies")
        for handle in (pair := (components.agent, components.env)):
            components.configure(handle)
        counts = restorer.checkpoint.recorder if restorer.checkpoint else RecorderState()
        self.log = EpisodeLog(plan.path, status, counts)
        if not plan.resume:  # a resumed run keeps its rows until it is sure to carry on
            self.log.begin()
        loop = CopiesLoop if plan.has_copies else Loop
        self.loop = loop(pair[0].checked, pair[1].checked, self.log, status, self._on_wake)
        self.checkpointer = Checkpointer(components, restorer, self.log, self.loop)
        self.evaluator = Evaluator(components, self._tick)
        self._first_agent, self._has_warned = components.agent, False
        self.budget = Budget(components, self.log)
        for handle in pair:
            components.control.introduce(role=handle.hello.role, component=handle.record)

    def init(self, agent_seed: int | None, env_seed: int | None) -> TaskSpec:
        self.cleanup(final=False)
        components, restorer = self.components, self._restorer
        agent, env = self.loop.agent, self._env
        resumes, is_first = restorer.checkpoint is not None, not self.checkpointer.has_begun
        index = len(spans(self.log.phases)) - resumes
        spec = env.init(restorer.env_seed(env_seed, index))
        components.training.try_out(self._tick)
        self.evaluator.note_init()
        restorer.restore_environment(env, agent, env_seed, index, self._tick)
        if restorer.agent:  # only now, so that they learn nothing from unrecorded play
            restore_wrappers(env, restorer.agent.wrapper_states)
        restorer.init_agent(agent, spec, agent_seed, index)
        components.agent.record.params |= agent.params_in_force
        if components.agent is self._first_agent:
            components.control.introduce(role="agent", component=components.agent.record)
        self._connect(env)
        self._start_training(resumes)
        self.budget.tell_trainer()
        # Sending to the agent copies too. But metrics are asked for first, and may change an array.
        is_hosted = isinstance(components.env, InProcessHandle) and components.hosted
        if is_hosted and "metrics" not in env.capabilities:
            env.stop_copying()
        if self.plan.resume and is_first:
            if not resumes:
                print("The run has no checkpoint, so glue starts it again.", file=sys.stderr)
            self.log.begin()
        if not resumes:
            self._begin_phase("init", {})
            return spec
        if upgrades := self.components.control.upgrades(phases=self.log.phases):
            self.log.begin_upgrade(upgrades)
        self.checkpointer.begin()
        return spec

    def cleanup(self, final: bool = True) -> None:
        self.loop.drop_unfinished()
        self.budget.end()
        self.checkpointer.save_agent(final)
        self.status.unsaved = 0
        self.checkpointer.publish()
        self.evaluator.close()
        for handle in (self.components.env, self.components.agent):
            if handle.is_usable:
                handle.checked.cleanup()

    def finish(self, is_done: bool, env_failed: bool) -> None:
        """Keep the results of a run that is done, or all that can be kept of one that is not."""
        if is_done:
            self.cleanup()
            self.checkpointer.drop_checkpoint()
        else:
            self.checkpointer.keep_unfinished(env_failed)

    def swap_env(self, choice: Choice, rehearse: bool) -> None:
        agent = self.loop.agent
        with self._replacement("environment", choice) as env:
            spec = env.checked.init(env.options.seed)
            agent.spec.require_fit(spec, "the agent", agent.capabilities)
            restore_wrappers(env.checked, states := self.components.training.save_wrappers())
        if rehearse:
            self.components.close_one(env)
            return
        self.evaluator.close()
        self.components.replace_env(env)
        self.loop.env = env.checked
        self.components.training.try_out(self._tick)
        env.checked.load_wrappers(states, agent.frozen)
        self.evaluator = Evaluator(self.components, self._tick)
        self.evaluator.note_init()
        self._connect(env.checked)
        self._start_training()
        self._begin_phase("swap", {"environment": env.record})

    def swap_agent(self, choice: Choice, rehearse: bool) -> None:
        if self.plan.has_copies:
            raise UnsupportedError("a trainer that has copies cannot be swapped")
        with self._replacement("agent", choice) as agent:
            agent.checked.init(self._env.spec.with_sorted_keys(), agent.options.seed)
        agent.record.params |= agent.checked.params_in_force
        if rehearse:
            self.components.close_one(agent)
            return
        self.budget.end()
        self.checkpointer.save_agent(final=False)  # in case the run fails before the next can save
        self.components.close_one(self.components.agent)
        self.components.agent, self.loop.agent, self._restorer.agent = agent, agent.checked, None
        self._connect(self._env)
        self._env.load_wrappers(self._env.save_wrappers(), frozen=False)  # as the new agent is
        self._start_training()
        self.budget.tell_trainer()
        self._begin_phase("swap", {"agent": agent.record})

    def freeze(self, frozen: bool) -> None:
        self.require_pause()
        self.loop.agent.require("freeze")
        if frozen and not self.loop.agent.frozen:
            self.components.training.before_evaluation(self._tick)
        self.loop.agent.freeze(frozen)
        self._env.load_wrappers(self._env.save_wrappers(), frozen)

    def send_to_environment(self, message: Any) -> Any:
        return self.components.training.message(message, self.evaluator.send_message)

    @contextmanager
    def evaluating(self) -> Iterator[EvaluationTask]:
        """Freeze the agent, and put the instance of the task that evaluates it in the loop."""
        self.require_pause()
        agent, was_frozen = self.loop.agent, self.loop.agent.frozen
        agent.require("freeze")
        seed = derive(self.plan.seed, "evaluation", self.log.state.rollouts)
        if not was_frozen:
            self.components.training.before_evaluation(self._tick)
        states = self._env.save_wrappers()
        with self.evaluator.instance(seed) as instance:
            self.log.phase.evaluated_on = "training instance"
            if instance.is_second:
                self.log.phase.evaluated_on = "second instance"
                self._connect(instance.env)
            agent.freeze(True)
            instance.env.load_wrappers(states, frozen=True, renew=True)
            self.loop.env = instance.env
            try:
                yield instance
            finally:
                instance.env.abandon()  # or a broken-off episode would pass for one of training
                self.loop.env = self._env
                if self.components.agent.is_usable:
                    agent.freeze(was_frozen)
                if not instance.is_second and self.components.env.is_usable:
                    self._env.load_wrappers(states, was_frozen, renew=True)

    def require_pause(self) -> None:
        if "new" in (self._env.state, self.loop.agent.state):
            raise OrderError("rl_init must come first")
        if self._env.state == "playing":
            raise OrderError("this call can only be made between episodes")

    @property
    def _env(self) -> CheckedEnvironment:
        """That of training, though the loop may have another for evaluation."""
        return self.components.env.checked

    def _start_training(self, is_resumed: bool = False) -> None:
        env, agent = self._env, self.components.agent
        # A resumed or loaded agent must not meet again the episodes that it has seen.
        steps = self._restorer.steps_before_run + self.log.state.steps + env.steps_played
        seed = derive(derive(env.seed, "copies", self.plan.seed), "later episodes", steps)
        self.components.training.start(self.loop, seed, is_resumed)
        if isinstance(agent, InProcessHandle) and isinstance(agent.instance, TrainerAgent):
            agent.instance.task = env if self.plan.copies == 1 else None

    def _replacement(self, role: Role, choice: Choice) -> AbstractContextManager[AnyHandle]:
        self.require_pause()
        phases = self.log.phases
        seed = derive(self.plan.seed, role, len(spans(phases)))
        return self.components.opening(role, choice, seed, f"{role}-{len(phases) + 1}")

    def _connect(self, env: CheckedEnvironment) -> None:
        """Each side gets the keys of a map in the order of its own spec."""
        env.observe_as(self.loop.agent.spec.observations)
        self.loop.agent.conform_action = env.conform_action

    def _begin_phase(self, cause: Cause, swapped: dict[Role, ComponentRecord]) -> None:
        env = self._env
        self.log.begin_phase(cause, env.seed, swapped)
        self.log.judge_by(criterion_for(env.spec.success, env.spec.mean_return))
        self.checkpointer.begin()

    def _on_wake(self) -> None:
        self._check_stop()
        self.status.wake = 0
        if self.status.pause:
            self.loop.pause()
        self.checkpointer.during_episode()
        if not self.loop.limit and self.loop.steps >= _STEPS_WITH_NO_END and not self._has_warned:
            self._has_warned = True
            print(
                f"glue has played {_STEPS_WITH_NO_END:,} steps of an episode with no step limit. "
                "If it never ends, give the experiment a budget in steps.",
                file=sys.stderr,
            )

    def _tick(self) -> None:
        self._check_stop()
        self.status.serial += 1  # so that a time-out tells one step from the next

    def _check_stop(self) -> None:
        if self.status.stop == STOP_NOW:
            raise StoppedError("the run was stopped")
