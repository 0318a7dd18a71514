"""Reads the trees that `firth show --as schedule` writes, changes them at random, and writes them.

A node is a dictionary, as in the YAML. A band's schedule is a list of members, each of which maps
statements such as "S0[i, j]" to expressions.
"""

import copy
import json
import os
import random
import re
import shlex
import subprocess
from pathlib import Path

FIRTH = Path(os.environ.get("FIRTH", Path(__file__).parents[2] / "build/firth")).resolve()
EAGER = {"FIRTH_CFLAGS": "-O0 -DFIRTH_GRAIN=1", "FIRTH_VERIFY": "1", "OMP_NUM_THREADS": "3"}
STATEMENT = r"S\d+\[[^\]]*\]"


def read_block(lines, indent):
    """Takes the mapping at this indent from the front of a list of lines."""
    node = {}
    while lines and len(lines[0]) - len(lines[0].lstrip()) == indent:
        key, _, value = lines.pop(0).strip().partition(":")
        node[key] = json.loads(value) if value else read_block(lines, indent + 2)
        while key == "sequence" and lines and lines[0].startswith(" " * indent + "- "):
            lines[0] = lines[0].replace("- ", "  ", 1)
            node[key] = [*node[key], read_block(lines, indent + 2)]
    if "schedule" in node:
        node["schedule"] = [dict(re.findall(rf"({STATEMENT}) -> \[\((.*?)\)\]", node["schedule"]))]
    return node


def read_entries(text):
    documents = re.sub(r"^ *#.*\n", "", text, flags=re.M).split("---\n")[1:]
    entries = [read_block(document.splitlines(), 0) for document in documents]
    return [{k: v for k, v in e.items() if k != "choices"} for e in entries if "tree" in e]


def spell(node):
    if isinstance(node, list):
        return [spell(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: spell(value) for key, value in node.items()}
    if "schedule" in node:
        terms = ("; ".join(f"{s} -> [({e})]" for s, e in m.items()) for m in node["schedule"])
        node["schedule"] = "[" + ", ".join(f"{{ {term} }}" for term in terms) + "]"
    return node


def write_entries(entries):
    """In flow style, since JSON is YAML."""
    return "firth-schedule: 1\n" + "".join(f"---\n{json.dumps(spell(e))}\n" for e in entries)


def nodes_of(node, depth=0):
    """Each node, and the number of members above it."""
    yield node, depth
    for child in [*node.get("sequence", ()), *node.get("set", ())]:
        yield from nodes_of(child, depth)
    if "child" in node:
        yield from nodes_of(node["child"], depth + len(node.get("schedule", ())))


def become(node, other):
    other = dict(other)
    node.clear()
    node.update(other)


def wrap(node, **outer):
    become(node, {**outer, "child": dict(node)})


def without_marks(tree):
    """The same order, as plain loops."""
    tree = copy.deepcopy(tree)
    for node, _ in nodes_of(tree):
        while "mark" in node:
            become(node, node.get("child", {}))
        node.pop("options", None)
    return tree


def tile_band(node, rng):
    """Cuts a band into strips, or into tiles with the next if both are coincident."""
    inner = node.get("child", {})
    is_pair = node.get("coincident") == inner.get("coincident") == [1]
    if is_pair:
        members = node["schedule"] + inner["schedule"]
        become(node, {**inner, "schedule": members, "coincident": [1, 1]})
    sizes = [rng.choice((2, 3, 4, 8, 32)) for _ in node["schedule"]]
    tiles = [
        {s: f"floor(({e})/{size})" for s, e in member.items()}
        for member, size in zip(node["schedule"], sizes, strict=True)
    ]
    wrap(node, schedule=tiles)


def tiled(tree, rng):
    """A change that is always legal."""
    tree = without_marks(tree)
    bands = [node for node, _ in nodes_of(tree) if "schedule" in node]
    if bands:
        tile_band(rng.choice(bands), rng)
    return tree


class Changer:
    """Changes that may or may not be legal. Each method returns false if it does not suit."""

    def __init__(self, tree, rng):
        self.rng, self.tree = rng, copy.deepcopy(tree)
        self.parameters = re.findall(r"\w+", re.match(r"(\[[^\]]*\])?", tree["domain"])[0])

    def number(self):
        return self.rng.choice((1, 2, 3, 4, 5, 8, 16))

    def members(self, node):
        return len(node.get("schedule", ()))

    def rewrite(self, node, form):
        if self.members(node):
            member = self.rng.choice(node["schedule"])
            member.update({s: form(s, e) for s, e in member.items()})
            return True

    def on_tile(self, node, _):
        if self.members(node):
            tile_band(node, self.rng)
            return True

    def on_reverse(self, node, _):
        return self.rewrite(node, lambda _, e: f"-({e})")

    def on_scale(self, node, _):
        factor = self.number()
        return self.rewrite(node, lambda _, e: f"{factor} * ({e})")

    def on_shift(self, node, _):
        return self.rewrite(node, lambda _, e: f"({e}) + {self.rng.randrange(3)}")

    def on_skew(self, node, _):
        depth, factor = self.rng.randrange(3), self.rng.choice((1, 1, 2, -1))

        def skewed(statement, position):
            indices = re.findall(r"\w+", statement)[1:] or ["0"]
            return f"({position}) + {factor} * {indices[depth % len(indices)]}"

        return self.rewrite(node, skewed)

    def on_interchange(self, node, _):
        inner = node.get("child", {})
        if self.members(node) and self.members(inner):
            become(node, {**inner, "child": {**node, "child": inner.get("child", {})}})
            return True

    def on_merge(self, node, _):
        inner = node.get("child", {})
        if self.members(node) and self.members(inner):
            members = node["schedule"] + inner["schedule"]
            flag = self.rng.randrange(2)
            become(node, {"schedule": members, "permutable": flag, "child": inner.get("child", {})})
            return True

    def on_distribute(self, node, _):
        items = node.get("child", {}).get("sequence")
        if self.members(node) and items:
            bands = [{**copy.deepcopy(node), "child": item.get("child", {})} for item in items]
            become(
                node, {"sequence": [{**i, "child": b} for i, b in zip(items, bands, strict=True)]}
            )
            return True

    def on_fuse(self, node, _):
        items = node.get("sequence")
        if not items or not any(self.members(item.get("child", {})) == 1 for item in items):
            return False
        member = {}
        for item in items:
            band = item.get("child", {})
            if self.members(band) == 1:
                member |= band["schedule"][0]
                item["child"] = band.get("child", {})
            for statement in re.findall(STATEMENT, item["filter"]):
                if "=" not in statement:
                    member.setdefault(statement, "0")
        wrap(node, schedule=[member])
        return True

    def on_shuffle(self, node, _):
        if "sequence" in node:
            self.rng.shuffle(node["sequence"])
            if self.rng.randrange(3) == 0:
                node["set"] = node.pop("sequence")
            return True

    def on_split(self, node, _):
        if not self.members(node):
            return False
        limit = self.number()
        tests = self.rng.choice(((f"< {limit}", f">= {limit}"), ("mod 2 = 0", "mod 2 = 1")))
        terms = [[f"{s} : ({e}) {test}" for s, e in node["schedule"][0].items()] for test in tests]
        items = [{"filter": f"{{ {'; '.join(t)} }}", "child": copy.deepcopy(node)} for t in terms]
        become(node, {"sequence": items})
        return True

    def on_style(self, node, _):
        if self.members(node):
            words = ("threads", "vector", "strips", "jam=2", "jam=3", "threads, vector")
            wrap(node, mark=self.rng.choice((*words, "vector, jam=2", "threads, jam=2")))
            return True

    on_style_again = on_style_once_more = on_style

    def on_claim(self, node, _):
        if self.members(node):
            node["coincident"] = [self.rng.randrange(2) for _ in node["schedule"]]
            return True

    def on_unmark(self, node, _):
        if "mark" in node:
            become(node, node.get("child", {}))
            return True

    def on_hand_over(self, node, _):
        if self.members(node):
            marks = ({}, {"mark": "auto"}, {"mark": "product"}, {"mark": "wavefront"})
            become(node, self.rng.choice(marks))
            return True

    def on_options(self, node, depth):
        if not self.members(node):
            return False
        kind = self.rng.choice(("atomic", "separate", "unroll"))
        outer = ", ".join(f"o{k}" for k in range(depth))
        own = ", ".join(f"m{k}" for k in range(self.members(node)))
        isolate = f"isolate[[{outer}] -> [{own}]] : 1 <= m0 <= {self.number()}"
        choices = (f"{kind}[x]", isolate, f"{isolate}; [isolate[] -> {kind}[0]]")
        node["options"] = f"{{ {self.rng.choice(choices)} }}"
        return True

    def on_assume(self, node, _):
        if self.members(node) and self.parameters:
            name = self.rng.choice(self.parameters)
            test = self.rng.choice((f">= {self.number()}", "mod 2 = 0", "<= 20"))
            kind = self.rng.choice(("context", "context", "guard"))
            wrap(node, **{kind: f"[{name}] -> {{ : {name} {test} }}"})
            return True

    def change(self):
        """The name of a change that has been made, or None."""
        names = [name for name in dir(self) if name.startswith("on_")]
        for _ in range(50):
            name = self.rng.choice(names)
            if getattr(self, name)(*self.rng.choice(list(nodes_of(self.tree)))):
                return name.removeprefix("on_").partition("_")[0]


def wander(entries, rng, steps, is_accepted, counts):
    """Keeps those of some random changes that are accepted, after one that must be."""
    for entry in entries:
        own = entry["tree"]
        entry["tree"] = tiled(own, rng)
        accepted, reason = is_accepted(entries)
        assert accepted or re.search("too costly|has no kernel|can have no tree", reason), (
            f"a legal tiling is refused: {reason}{write_entries([entry])}"
        )
        if not accepted or rng.randrange(2):
            entry["tree"] = own if rng.randrange(2) or not accepted else without_marks(own)
        for _ in range(steps):
            before, changer = entry["tree"], Changer(entry["tree"], rng)
            name, entry["tree"] = changer.change(), changer.tree
            accepted, _ = is_accepted(entries)
            counts[f"{name}: {'accepted' if accepted else 'refused'}"] += 1
            if not accepted:
                entry["tree"] = before


def firth(*words, statuses=(0,)):
    words = [str(word) for word in (FIRTH, *words)]
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | EAGER)
    if done.returncode not in statuses:
        files = [Path(word).read_text() for word in words if word.endswith(".yaml")]
        raise AssertionError(f"{shlex.join(words)}\n{done.stdout}{done.stderr}{''.join(files)}")
    return done


def random_entries(subject, path, options, seed):
    """`subject` is the source and its flags. The entries are accepted together."""
    path.write_text(firth("show", *subject, "--as", "schedule").stdout)
    code = ["show", *subject, "--as", "c"]
    if firth(*code).stdout != firth(*code, "--schedule", path).stdout:
        raise AssertionError(f"{subject}: its own schedule changes the code")

    def is_accepted(entries):
        path.write_text(write_entries(entries))
        done = firth("show", *subject, "--as", "plan", "--schedule", path, statuses=(0, 1))
        if done.returncode and not re.match(rf"{re.escape(str(path))}:\d+:\d+: error", done.stderr):
            raise AssertionError(f"{subject}: {done.stderr}{path.read_text()}")
        return not done.returncode, done.stderr

    rng, entries = random.Random(seed), read_entries(path.read_text())
    entries = rng.sample(entries, min(len(entries), options.trees))
    wander(entries, rng, options.steps, is_accepted, options.counts)
    path.write_text(write_entries(entries))
    return entries if is_accepted(entries)[0] else []
