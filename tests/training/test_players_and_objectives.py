"""A value for each player, and for each objective."""

import json

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from seat_games import Purses
from small_envs import register
from torch import nn

from planzoo.envs import NOBODY, Game, Position, Traits, UsageError, make_game
from planzoo.planners import make_agent
from planzoo.training import Run, imagine, train

QUICK = {"iterations": 14, "games": 16, "moves": 4, "steps": 12, "batch": 32, "trials": 0}
QUICK |= {"simulations": 8, "learning_rate": 0.02, "replay": 200}
TINY = {
    "games": 4,
    "moves": 8,
    "steps": 2,
    "batch": 8,
    "simulations": 4,
    "replay": 300,
    "trials": 3,
}


class Favour(Game):
    """Player 0 lets player 1 or player 2 choose how all three are paid. Those choose selfishly."""

    PAY = ((1, (0.9, 0.1, 0.0)), (1, (0.2, 0.5, 0.0)), (2, (0.6, 0.0, 0.8)), (2, (0.0, 0.9, 0.3)))

    def declare(self):
        space = spaces.Box(0, 1, (3,), np.float32)
        return Traits(
            players=3, actions=2, max_moves=2, observation_space=space, min_return=0, max_return=1
        )

    def initial_state(self):
        return [0]

    def to_move(self, state):
        return state[0]

    def legal_actions(self, state, actions):
        actions[:2] = 0, 1
        return 2

    def step(self, state, action, rewards):
        if state[0]:
            rewards[:, 0] += self.PAY[2 * state[0] - 2 + action][1]
        state[0] = NOBODY if state[0] else 1 + action

    def observe(self, state, player, observation):
        if state[0] >= 0:
            observation[state[0]] = 1


@pytest.mark.parametrize("algorithm", ["alphazero", "muzero"])
def test_each_players_value_is_learned_from_the_movers_seat_on(tmp_path, algorithm):
    trained = train(algorithm, Favour(), tmp_path, width=64, openings=1, **QUICK)
    seen = [np.eye(3, dtype=np.float32)], np.ones((3, 2), np.int8)
    exact = [[0.6, 0.0, 0.8], [0.5, 0.0, 0.2], [0.8, 0.6, 0.0]]
    assert trained.network().evaluate(*seen)[1] == pytest.approx(np.array(exact), abs=0.12)
    plan = make_agent(algorithm, checkpoint=tmp_path).plan(Position(Favour()))
    assert plan.action == 1
    assert plan.value == pytest.approx(0.6, abs=0.1)


@pytest.mark.parametrize("algorithm", ["alphazero", "muzero"])
@pytest.mark.parametrize("together", [False, True])
def test_players_who_leave_one_by_one_train_and_resume(tmp_path, algorithm, together):
    game, settings = Purses(together=together), TINY | {"width": 8, "opponent": "random"}
    for until in (1, 3):
        resumed = train(algorithm, game, tmp_path / "parts", until=until, **settings)
    whole = train(algorithm, game, tmp_path / "whole", until=3, **settings)
    assert resumed.files == whole.files
    assert whole.run["curve"][-1]["return"] > 5


def test_alphazero_learns_the_dominant_move_of_players_who_move_at_once(tmp_path):
    game = make_game("openspiel:matrix_pd")
    train("alphazero", game, tmp_path, width=16, **QUICK)
    for player in range(2):
        agent = make_agent("alphazero", checkpoint=tmp_path, simulations=0)
        plan = agent.plan(Position(game, player=player))
        assert plan.policy[1] > 0.9
        assert plan.value == pytest.approx(1, abs=0.7)  # both defect


def test_a_users_network_gives_a_value_for_each_player(tmp_path):
    class Net(nn.Linear):
        def __init__(self, observation_space, action_count):
            super().__init__(3, action_count + 3)

        def forward(self, observations):
            return super().forward(observations).split([2, 3], dim=1)

    train("alphazero", Favour(), tmp_path, network=Net, **QUICK)
    assert make_agent("alphazero", checkpoint=tmp_path, network=Net).act(Position(Favour())) == 1


class Fruit(gymnasium.Env):
    """Two choices lead to one of four rewards, each the best under some weights."""

    action_space, observation_space = spaces.Discrete(2), spaces.Discrete(7)
    reward_space = spaces.Box(0, 10, (2,))
    REWARDS = np.array([(10, 0), (8.5, 5), (5, 8.5), (0, 10)], np.float32)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.s = 0
        return self.s, {}

    def step(self, action):
        self.s = 2 * self.s + 1 + int(action)
        is_over = self.s > 2
        return self.s, self.REWARDS[self.s - 3] if is_over else np.zeros(2), is_over, False, {}


def test_one_muzero_plays_by_the_weights_that_it_is_given(tmp_path, monkeypatch):
    env = register(monkeypatch, Fruit)
    settings = QUICK | {"iterations": 25, "games": 32, "replay": 1000, "learning_rate": 0.01}
    train("muzero", env, tmp_path, any_weights=True, discount=1, width=64, unroll=2, **settings)
    start = Position(make_game(f"gym:{env}"))
    for weights, best in zip([(9, 0), (0.6, 0.35), (35, 60), (0, 1)], Fruit.REWARDS, strict=True):
        agent = make_agent("muzero", checkpoint=tmp_path, weights=weights)
        plan = agent.plan(start)
        middle = start.after([plan.action])
        assert middle.step(agent.act(middle))[1][0] == pytest.approx(best)
        assert list(plan.objectives.values()) == pytest.approx(best, abs=1.5)
        assert plan.value == pytest.approx(best @ weights, rel=0.1)
        by_position = make_agent("muzero", checkpoint=tmp_path).plan(start.with_weights(weights))
        assert by_position.value == plan.value
    index = json.loads((tmp_path / "checkpoint.json").read_text())
    del index["design"]["usual_weights"], index["design"]["fixed"]  # a file may lack them
    (tmp_path / "checkpoint.json").write_text(json.dumps(index))
    seen = imagine(f"{env}:weights=[1,0]", tmp_path, steps=2)
    assert seen.imagined_rewards == pytest.approx([0, 10], abs=1)


def test_a_mapping_varies_only_the_weights_that_it_names(tmp_path, caplog):
    game = "platformer:time_limit=2"
    run = Run("muzero:any_weights=[coins=0.5]", game, tmp_path, width=8, **TINY)
    trained = run.train(until=2)
    names = run.trainer.environment.traits.objectives
    learned = [names[index] for index in trained.design.objectives]
    assert sorted(learned) == ["coins", "distance", "hurts", "status"]
    told = dict(zip(learned, run.trainer.replay.observations(np.arange(4), 1)[-1].T, strict=True))
    assert len(set(told["coins"])) > 1
    assert (told["distance"] == 1).all()
    assert trained.design.weights[names.index("hurts")] == -1
    start = Position(make_game(game))
    agent = make_agent("muzero", checkpoint=tmp_path, weights={"distance": 0.01, "coins": 0.3})
    assert list(agent.plan(start).objectives) == learned
    with pytest.raises(UsageError, match="has not learned kills"):
        make_agent("muzero", checkpoint=tmp_path, weights={"kills": 1}).plan(start)
    usual = make_agent("muzero", checkpoint=tmp_path, weights=trained.design.usual_weights)
    bare = make_agent("muzero", checkpoint=tmp_path)
    assert bare.plan(start).value == usual.plan(start).value
    assert "has learned only" not in caplog.text
    assert bare.plan(start.with_weights({"kills": 1})).value == usual.plan(start).value
    assert "has learned only distance, status, coins, hurts" in caplog.text
    odd = start.game.traits.weight_vector({"distance": 1, "status": 1200, "coins": 50})
    assert trained.design.weights_input(odd).tolist() == [1, 1, 0.25, 1]
    train("muzero", game, tmp_path / "plain", until=1, width=8, **TINY)
    with pytest.raises(UsageError, match="any_weights"):
        make_agent("muzero", checkpoint=tmp_path / "plain", weights={"coins": 1}).plan(start)
    with pytest.raises(UsageError, match="it has one objective"):
        Run("muzero:any_weights=true", "tictactoe", tmp_path / "other")
