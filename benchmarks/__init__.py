"""Speed and memory beside baselines from the same run. docs/performance.md has the method."""
