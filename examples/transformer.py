"""AlphaZero trains a small transformer, and then every line of tic-tac-toe is tried against it."""

import torch
from torch import nn

from planzoo.envs import Position, make_game
from planzoo.planners import AlphaZero
from planzoo.training import train


class Transformer(nn.Module):
    def __init__(self, observation_space, action_count, width=32):
        super().__init__()
        self.embed = nn.Linear(observation_space.shape[-1], width)
        self.places = nn.Parameter(torch.randn(action_count, width) / 2)  # a token for each cell
        layer = nn.TransformerEncoderLayer(width, 4, 2 * width, dropout=0, batch_first=True)
        self.layers = nn.TransformerEncoder(layer, 2)
        self.policy, self.value = nn.Linear(width, 1), nn.Linear(width, 1)

    def forward(self, boards):
        cells = self.layers(self.embed(boards.flatten(1, 2)) + self.places)
        return self.policy(cells)[..., 0], self.value(cells.mean(dim=1)).tanh()


def lost_lines(agent, seat, position):
    moves = [agent.act(position)] if position.player == seat else position.legal_actions
    steps = [position.step(move) for move in moves]
    return sum(
        paid[seat, 0] < 0 if to.is_over else lost_lines(agent, seat, to) for to, paid in steps
    )


for until in range(10, 81, 10):
    run = train("alphazero", "tictactoe", "runs/transformer", network=Transformer, until=until)
    agent = AlphaZero(checkpoint=run.folder, network=Transformer, simulations=32)
    lost = sum(lost_lines(agent, seat, Position(make_game("tictactoe"))) for seat in (0, 1))
    print(f"After {run.run['iteration']} iterations it loses {lost} lines")
    if not lost:
        break
