firth-schedule: 1
---
{"source": "kernels.c", "function": "decay", "kernel": "b.5c02", "tree": {"domain": "[n, m] -> { S0[i, j] : 0 < i < n and 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 <= j < m }", "child": {"mark": "threads, strips", "child": {"schedule": "[{ S0[i, j] -> [(j)] }]", "coincident": [1], "options": "{ coincident[0] }", "child": {"schedule": "[{ S0[i, j] -> [(16 * (i))] }]", "product": "{ separate[0] }"}}}}}
