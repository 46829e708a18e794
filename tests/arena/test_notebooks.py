"""What things show in a notebook, and the tutorial."""

import dataclasses
import io
import re
from pathlib import Path

import pytest
from arena_games import Always, Bids
from PIL import Image

from planzoo.arena import Match, analyze, play_tournament
from planzoo.envs import Position, make_game
from planzoo.planners import make_agent

TUTORIAL = Path(__file__).parents[2] / "examples" / "tutorial.ipynb"
MARKUP = '<script>"$x$"</script>'


class Marked(Bids):
    name = MARKUP

    def declare(self):
        return dataclasses.replace(super().declare(), player_names=(MARKUP, "other"))

    def action_name(self, action):
        return f"{MARKUP}{action}"


def test_names_stay_text():
    agent, game = Always(1), Marked(2)
    agent.name = MARKUP
    match = Match(game, [agent, "random"], games=2)
    shown = [match.play(), match.first_record, agent.plan(Position(game))]
    for html in (each._repr_html_() for each in (*shown, play_tournament(game, [agent, "random"]))):
        assert "&lt;script&gt;" in html
        assert "<script" not in html and "$x$" not in html


def test_a_position_and_an_analysis_are_pictures():
    position = Position(make_game("tictactoe")).after([4])
    content, _ = position._repr_png_()
    pixels = position.game.view().picture(position.state)
    assert Image.open(io.BytesIO(content)).tobytes() == pixels.tobytes()
    found = analyze(position, "random")
    assert Image.open(io.BytesIO(found._repr_png_())).size == found.picture().size


def test_a_plan_and_its_tree_lead_with_the_best_move():
    agent, position = make_agent("uct:simulations=300", seed=0), Position(make_game("tictactoe"))
    plan = agent.plan(position.after([0, 3, 1, 4]))
    assert f"Plays {position.game.action_name(2)}," in plan._repr_html_()
    cells = re.findall(r"<tr><td[^>]*>([^<]*)", agent.search_tree(1, 3)._repr_html_())
    assert (cells[:2], len(cells)) == (["root", "├ 2"], 4)


def test_the_tutorial_runs_with_something_to_see_at_each_step(tmp_path):
    nbclient, nbformat = map(pytest.importorskip, ("nbclient", "nbformat"))
    notebook = nbformat.read(TUTORIAL, 4)
    nbclient.execute(notebook, cwd=tmp_path, timeout=900)
    sections = []
    for cell in notebook.cells:
        if re.search("^#", cell.source, re.MULTILINE) and cell.cell_type == "markdown":
            sections.append([])
        sections[-1] += [kind for each in cell.get("outputs", []) for kind in each.get("data", ())]
    assert ["image/png" in kinds for kinds in sections] == [True] * 6 + [False]
