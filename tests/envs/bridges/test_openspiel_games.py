"""Planners on OpenSpiel's games."""

import numpy as np
import pytest

from planzoo.envs import Episode, Position, UsageError, check_game, make_game, position_of
from planzoo.envs.bridges import outside_position
from planzoo.envs.core.game import new_scratch
from planzoo.envs.core.randomness import new_rng
from planzoo.envs.core.specs import format_spec
from planzoo.planners import MCTS, make_agent

pyspiel = pytest.importorskip("pyspiel")
minimax = pytest.importorskip("open_spiel.python.algorithms.minimax")

Type = pyspiel.GameType
SUITABLE = [
    kind.short_name
    for kind in pyspiel.registered_games()
    if kind.default_loadable
    and kind.information != Type.Information.IMPERFECT_INFORMATION
    and kind.dynamics != Type.Dynamics.MEAN_FIELD
    and kind.chance_mode != Type.ChanceMode.SAMPLED_STOCHASTIC
]


@pytest.mark.parametrize("name", [*SUITABLE, "chess(chess960=true)"])
def test_every_suitable_game_keeps_the_rules_of_the_interface(name):
    game = make_game(f"openspiel:{name}")
    assert check_game(game, moves=25).moves >= 25
    assert make_game(format_spec(game.name, game.settings)) == game
    state, rewards = game.initial_state(), np.zeros((game.player_count, 1))
    game.play_out(state, new_scratch(game, new_rng(np.random.default_rng(0))), rewards)
    assert state.inner.is_terminal()
    assert rewards.ravel().tolist() == state.inner.returns()


def state_after(name, moves):
    state = pyspiel.load_game(name).new_initial_state()
    for move in moves:
        state.apply_action(move)
    return state


def test_a_copy_outlives_its_original_in_morpion_solitaire():
    game, moves = make_game("openspiel:morpion_solitaire"), np.random.default_rng(0)
    state, never_copied = game.initial_state(), state_after("morpion_solitaire", [])
    while not never_copied.is_terminal():
        state = game.copy_state(state)
        action = int(moves.choice(never_copied.legal_actions()))
        game.step(state, action, np.zeros((1, 1)))
        never_copied.apply_action(action)
        assert str(state.inner) == str(never_copied)
        assert state.inner.legal_actions() == never_copied.legal_actions()


def test_listed_chance_gives_the_value_of_their_expectiminimax():
    state = state_after("pig(winscore=6,horizon=5,diceoutcomes=4)", [])
    value, _ = minimax.expectiminimax(state, 99, None, 0)
    plan = make_agent("expectiminimax:depth=9").plan(state)
    assert value != 0
    assert plan.value == pytest.approx(value)


def test_rewards_on_the_way_add_up_to_their_returns():
    state, moves, total = state_after("2048", []), np.random.default_rng(0), 0
    position = position_of(state)
    for _ in range(60):
        action = int(moves.choice(state.legal_actions()))
        state.apply_action(action)
        position, rewards = position.step(action)
        total += rewards.item()
    assert total == state.returns()[0] > 0


def test_whole_rollouts_have_the_odds_of_uniformly_random_play():
    game = make_game("openspiel:tic_tac_toe")
    scratch, results = new_scratch(game, new_rng(np.random.default_rng(0))), []
    for _ in range(4000):
        rewards = np.zeros((2, 1))
        assert game.play_out(game.initial_state(), scratch, rewards)
        results.append(rewards[0, 0])
    shares = [results.count(result) / len(results) for result in (1, -1, 0)]
    assert shares == pytest.approx([0.584921, 0.288095, 0.126984], abs=0.025)


def test_a_live_state_stays_as_it_is_and_its_tree_is_reused():
    state, agent = state_after("connect_four", [3, 3]), MCTS(simulations=200, seed=0)
    state.apply_action(agent.act(state))
    assert len(state.history()) == 3
    assert position_of(state).history == tuple(state.history())
    assert agent.plan(state).visits.sum() > 200


def test_a_set_up_position_is_not_mistaken_for_the_start():
    chess = pyspiel.load_game("chess")
    state = chess.new_initial_state("6k1/5ppp/8/8/8/8/8/R3K3 w - - 0 1")
    assert position_of(state).game != position_of(chess.new_initial_state()).game
    assert state.action_to_string(make_agent("alphabeta:depth=1").act(state)) == "Ra8#"


def test_a_random_start_is_chance_even_in_a_game_that_declares_none():
    game, random = make_game("openspiel:chess(chess960=true)"), np.random.default_rng(0)
    assert len(Position(game).chance_outcomes) == 960
    assert len({str(Episode.begin(game, random).position()) for _ in range(5)}) == 5
    assert make_game("openspiel:chess").traits.chance == "none"


@pytest.mark.parametrize(
    "name",
    [
        "matrix_brps",
        "goofspiel(num_cards=4,players=3)",
        "oshi_zumo(coins=6)",
        "laser_tag(horizon=9)",
    ],
)
def test_moves_made_at_once_stay_hidden_and_play_as_in_openspiel(name):
    random = np.random.default_rng(0)
    episode, state = Episode.begin(make_game(f"openspiel:{name}"), random), state_after(name, [])
    players, total = range(state.num_players()), 0
    while not state.is_terminal():
        if state.is_chance_node():
            state.apply_action(episode.history[len(state.history())])
            continue
        choices = [int(random.choice(state.legal_actions(player))) for player in players]
        for player, choice in enumerate(choices):
            for position in (episode.position(), outside_position(state, player=player)):
                assert (position.player, position.history) == (player, tuple(state.history()))
                assert position.legal_actions == state.legal_actions(player)
                assert position.observation.ravel().tolist() == state.observation_tensor(player)
            assert np.flatnonzero(episode.mask).tolist() == state.legal_actions(player)
            total += episode.play(choice)[:, 0]
        state.apply_actions(choices)
    assert episode.is_over
    assert total.tolist() == pytest.approx(state.returns())


def test_a_planner_bids_only_with_its_own_cards():
    state = state_after("goofspiel(num_cards=2,points_order=ascending)", [])
    for player in (0, 1):  # only keeping the high card for the high prize never loses
        assert MCTS(simulations=300, seed=0).act(outside_position(state, player=player)) == 0
    state = state_after("goofspiel(num_cards=3,points_order=descending)", [])
    state.apply_actions([2, 0])
    plan = MCTS(simulations=50, seed=0).plan(outside_position(state, player=1))
    assert np.flatnonzero(plan.visits).tolist() == [1, 2]


def test_settings_may_be_written_either_way():
    game = make_game("openspiel:go:board_size=5,komi=3")
    assert game == make_game("openspiel:go(board_size=5,komi=3.0)")
    assert len(Position(game).legal_actions) == 26


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("kuhn_poker", "don't see everything"),
        ("goofspiel:imp_info=true", "don't see everything"),
        ("mfg_garnet", "mean-field"),
        ("stones_and_gems", "would know the future"),
        ("otello", "did you mean 'othello'"),
        ("go:boardsize=5", "did you mean 'board_size'"),
        ("go:board_size=big", "board_size must be a whole number"),
        ("go:board_size=50", "can't make openspiel:go"),
    ],
)
def test_refusals_give_the_reason(spec, message):
    with pytest.raises(UsageError, match=message):
        make_game(f"openspiel:{spec}")
