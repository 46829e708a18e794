import fuzzing
import pytest

from planzoo.envs import UsageError
from planzoo.planners import make_agent
from planzoo.planners.search.tree.storage import new_tree


@pytest.mark.parametrize("name", fuzzing.PARSERS)
def test_damaged_input_is_used_or_refused_clearly(name, tmp_path):
    accepted = [fuzzing.attempt(name, seed, tmp_path) for seed in range(120)]
    assert any(accepted)
    assert name == "gtp" or not all(accepted)  # an engine refuses in its replies


@pytest.mark.parametrize("spec", [f"muzero:device={2**63}", f"sb3:checkpoint={'x' * 300}"])
def test_what_long_runs_have_found(spec):
    with pytest.raises(UsageError, match=r"can't use the device|name too long"):
        make_agent(spec)


def test_a_tree_that_the_system_has_no_room_for():
    with pytest.raises(UsageError, match="lower memory_mb"):
        new_tree(nodes=2**31, width=2, reward_shape=(100, 10**4), most_bytes=2**62, shared=False)
