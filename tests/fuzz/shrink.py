"""Makes a failing case smaller, by steps that keep it well defined."""

from dataclasses import replace

from program import Code

MAX_ATTEMPTS = 80


def simpler(code, roles):
    """Each tree that is one step simpler, larger steps first."""
    children = [(k, part) for k, part in enumerate(code.parts) if isinstance(part, Code)]

    def with_part(k, *parts):
        return replace(code, parts=code.parts[:k] + parts + code.parts[k + 1 :])

    for k, child in children:
        if child.role not in roles:
            continue
        if child.role == "statement":
            yield with_part(k)
        elif len(str(child)) > 4:
            yield with_part(k, "1.0f" if child.role == "real" else "1")
        if child.role == "real":
            for part in child.parts:
                if isinstance(part, Code) and part.role == "real":
                    yield with_part(k, replace(part, parts=("(", *part.parts, ")")))
    for k, child in children:
        for other in simpler(child, roles):
            yield with_part(k, other)


def shrink(case, still_fails):
    """A step that removes a declaration in use is rejected, since cc then refuses the case."""
    attempts = 0
    for roles in (["statement"], ["real", "integer"], ["statement"]):
        rejected = 0
        while attempts < MAX_ATTEMPTS:
            candidates = list(simpler(case.body, roles))
            if rejected >= len(candidates):
                break
            attempts += 1
            candidate = replace(case, body=candidates[rejected])
            if still_fails(candidate):
                case = candidate
            else:
                rejected += 1
    return case
