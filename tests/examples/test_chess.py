"""The chess examples, against python-chess itself and against what is known of the endgames."""

import importlib
import itertools
from pathlib import Path

import chess
import numpy as np
import pytest

from planzoo.envs import Position, UsageError, check_game, make_game
from planzoo.planners import AlphaBeta, TableAgent, UnsuitableGameError, make_agent, solve

EXAMPLES = Path(__file__).parents[2] / "examples"
SPEC = f"python:{EXAMPLES / 'chess_game.py'}:Chess"
MATES_IN_TWO = [
    "7k/3K4/8/8/8/p7/5bQ1/R7 w - - 0 1",
    "8/4K3/8/8/8/4n1R1/6R1/1k6 w - - 0 1",
    "4k3/2p5/4B3/8/4p3/4N3/7R/2K5 w - - 0 1",
    "4K3/8/2n5/3k4/8/P1q5/2P5/8 b - - 0 1",
    "7K/8/2b5/8/8/P2k2r1/8/3rR3 b - - 0 1",
    "1K2k3/2r3P1/8/8/8/8/8/3Q4 w - - 0 1",
    "5k2/3P4/8/6Kp/6R1/1N6/8/8 w - - 0 1",
]


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    return importlib.import_module


def after(board, move):
    board = board.copy(stack=False)
    board.push(move)
    return board


def mating_moves(board, moves):
    """By exhaustive search, the moves that mate in at most so many."""

    def is_lost(board):
        if moves == 1 or not any(board.legal_moves):
            return board.is_checkmate()
        return all(mating_moves(after(board, reply), moves - 1) for reply in board.legal_moves)

    return [move.uci() for move in board.legal_moves if is_lost(after(board, move))]


def test_it_passes_the_check():
    assert check_game(SPEC, moves=600).finished_games >= 1


def test_every_legal_move_has_an_action():
    fen = "r3k2r/1P6/8/3pP3/8/8/6p1/R3K2R w KQq d6 0 1"  # castling, en passant, promotions
    start = Position(make_game(SPEC, fen=fen))
    for position in [start, *(start.after([action]) for action in start.legal_actions)]:
        names = sorted(map(position.game.action_name, position.legal_actions))
        assert names == sorted(move.uci() for move in position.state.board.legal_moves)


def test_two_bishops_and_five_pawns_lead_a_rook_and_a_pawn_by_five(example):
    rules, fen = example("chess_game"), "4k2r/7p/8/8/8/8/PPPPP3/2B1KB2 w - - 0 1"
    assert [rules.material(chess.Board(fen), colour) for colour in chess.COLORS] == [11, 6]
    game, guess = rules.Chess(fen), np.zeros((2, 1))
    game.evaluate(game.initial_state(), guess)
    assert guess.ravel() == pytest.approx([5 / 15, -5 / 15])


def test_alpha_beta_wins_material_by_a_fork():
    game = make_game(SPEC, fen="q3k3/7p/8/3N4/8/8/7P/4K3 w - - 0 1")
    plan = AlphaBeta(depth=3, seed=0).plan(Position(game))
    assert (game.action_name(plan.action), plan.value) == ("d5c7", pytest.approx(3 / 13))


@pytest.mark.parametrize("fen", MATES_IN_TWO)
def test_alpha_beta_finds_the_mate_in_two(fen):
    assert not mating_moves(chess.Board(fen), 1)
    game = make_game(SPEC, fen=fen)
    plan = AlphaBeta(depth=3, seed=0).plan(Position(game))
    assert [game.action_name(plan.action)] == mating_moves(chess.Board(fen), 2)
    assert (plan.value, plan.exact) == (1, True)


def test_only_true_mirror_images_share_a_table_key(example):
    rules = example("chess_game")

    def keys(fen):
        boards = [chess.Board(fen)]
        for flip in (chess.flip_horizontal, chess.flip_vertical, chess.flip_diagonal):
            boards += [board.transform(flip) for board in boards]
        return [rules.Chess().table_key(rules.State(board)) for board in boards]

    assert len(set(keys("8/8/8/5k2/8/2K5/8/1R6 w - - 0 1"))) == 1
    with_pawn = keys("8/8/8/5k2/8/2K5/1P6/8 w - - 0 1")
    assert with_pawn[0] == with_pawn[1]
    assert len(set(with_pawn)) == 4


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fen": "8/8"}, "can't read the fen"),
        ({"fen": "8/8/8/8/8/8/8/K7 w - - 0 1"}, "no legal position"),
        ({"material": "QK"}, "as in KQK"),
        ({"material": "KBK"}, "nobody can mate"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(UsageError, match=message):
        make_game(SPEC, **settings)


def test_the_starts_are_all_the_positions_of_an_endgame(example):
    game = example("chess_game").Chess(material="KRK")
    corner = itertools.takewhile(lambda state: state.board.king(chess.WHITE) == 0, game.starts())
    expected = set()
    for rook, king in itertools.permutations(range(1, 64), 2):
        board = chess.Board("8/8/8/8/8/8/8/K7 w - - 0 1")
        board.set_piece_at(rook, chess.Piece.from_symbol("R"))
        board.set_piece_at(king, chess.Piece.from_symbol("k"))
        for board.turn in chess.COLORS:
            if board.is_valid() and not board.is_game_over():
                expected.add((rook, king, board.turn))
    boards = [state.board for state in corner]
    assert {(chess.msb(b.rooks), b.king(chess.BLACK), b.turn) for b in boards} == expected


def test_a_table_mates_on_time_and_guides_the_searches(example, tmp_path):
    """The whole endgames take a minute, and are in benchmarks/tables.py."""
    endgames = example("chess_endgames")

    class IdleKing(endgames.Chess):
        name = endgames.Chess.name
        trusted = True  # random play can leave it no move, which the table's lines never do

        def legal_actions(self, state, actions):
            legal = actions[: super().legal_actions(state, actions)].tolist()
            legal = [each for each in legal if endgames.MOVES[each].from_square != chess.C3]
            actions[: len(legal)] = legal
            return len(legal)

    start = Position(IdleKing("8/8/8/4k3/8/2K5/8/7Q w - - 0 1"))
    table = solve(start.game)
    board, line = start.state.board, endgames.play_out(TableAgent(table, seed=0), start)
    assert board.variation_san(line).endswith("#")
    assert len(line) == table.probe(start).distance > 10
    for move in line[:-3]:
        board.push(move)
    # Another start of the same game, and a mirror image of any that the table met.
    mirrored = Position(IdleKing(board.transform(chess.flip_vertical).fen()))
    assert table.probe(mirrored) == (1, 3)
    assert mating_moves(mirrored.state.board, 2)

    file = table.save(tmp_path / "queen.npz")
    fen = "8/8/8/4k3/8/2K5/7r/7Q w - - 0 1"
    with pytest.raises(UnsuitableGameError, match="the code of its rules has changed"):
        make_agent("alphabeta:depth=1", table=file).plan(Position(make_game(SPEC, fen=fen)))
    capture = Position(IdleKing(fen))
    for spec in ("alphabeta:depth=1", "mcts:simulations=100,rollout_depth=0"):
        plan = make_agent(spec, table=file, seed=0).plan(capture)
        assert (capture.game.action_name(plan.action), plan.value, plan.exact) == ("h1h2", 1, True)
