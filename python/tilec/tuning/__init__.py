"""The one autotuner. Each language's decorator only says how a config becomes a `Candidate`.

| Module | Job |
|---|---|
| `candidates` | A config's kernel and arguments, and what tells one problem from another |
| `search` | Compiling, timing and choosing. It is imported at first need, as that takes a while |
| `timings` | What is kept across runs |
| `progress` | What the user sees meanwhile |
"""
