"""AlphaGo's pipeline: a policy from records, a rollout policy, policy gradient, and a value."""
