"""Fuzzes the readers, one at a time. `./dev fuzz` builds their targets and runs this.

Each goes on after a finding, until it has had its time on the processor. A finding is an input and
its report, in BUILD/fuzzing/TARGET/findings. Once it is fixed, the input belongs in kept/TARGET.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
LONGEST_INPUTS = {
    "onnx": 6000,
    "dfg": 6000,
    "schedule": 4000,
    "table": 2000,
    "npy": 1000,
    "safetensors": 1000,
    "idx": 500,
}
SANITIZERS = {
    # An allocation out of all proportion fails, which the contract then reports.
    "ASAN_OPTIONS": "max_allocation_size_mb=128:allocator_may_return_null=1:malloc_context_size=2:"
    "quarantine_size_mb=32:detect_stack_use_after_return=0",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}


def seconds_used(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def run_for(seconds, words, log):
    """Gives the seconds that it took, which are fewer if it has found something."""
    with tempfile.TemporaryDirectory() as scratch, log.open("w") as output:
        environment = SANITIZERS | os.environ | {"TMPDIR": scratch}
        process, used = subprocess.Popen(words, stderr=output, env=environment), 0
        while process.poll() is None:
            used = seconds_used(process)
            if used >= seconds:
                process.send_signal(signal.SIGUSR1)
            time.sleep(0.2)
    return used, process.returncode


def fuzz(build, target, seconds):
    """Gives the number of findings."""
    folder, longest = build / "fuzzing" / target, LONGEST_INPUTS[target]
    corpus, findings, log = folder / "corpus", folder / "findings", folder / "log"
    if not corpus.exists():
        subprocess.run(
            [sys.executable, HERE / "seeds.py", target, corpus, str(longest)], check=True
        )
    findings.mkdir(exist_ok=True)
    words = [build / f"reader_{target}", corpus, *HERE.glob(f"kept/{target}")]
    words += [f"-max_len={longest}", f"-artifact_prefix={findings}/", "-print_final_stats=1"]
    words += ["-timeout=0", "-reload=0", "-print_funcs=0", "-entropic_scale_per_exec_time=1"]
    used, runs, edges, found = 0, 0, 0, set()
    while used < seconds:
        taken, status = run_for(seconds - used, words, log)
        report = log.read_text(errors="replace")
        used += taken
        runs += sum(map(int, re.findall(r"number_of_executed_units: (\d+)", report)))
        edges = max([edges, *map(int, re.findall(r" cov: (\d+)", report))])
        if not status:
            continue
        saved = re.search("Test unit written to (.*)", report)
        path = Path(saved[1] if saved else findings / "unknown")
        log.rename(f"{path}.log")
        print(f"{target}: see {path}.log", flush=True)
        if path in found and "INITED" not in report:
            break  # a seed fails, so it would never get further
        found.add(path)
    summary = f"{used / 60:.1f} minutes, {runs} runs, {edges} edges, {len(found)} findings"
    print(f"{target}: {summary}", flush=True)
    return len(found)


def main():
    parser = argparse.ArgumentParser("./dev fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(LONGEST_INPUTS))
    parser.add_argument("--seconds", type=int, default=600, help="for each target (default 600)")
    parser.add_argument("--build", type=Path, default=HERE.parents[1] / "build/libfuzzer")
    options = parser.parse_args()
    for target in set(options.targets) - set(LONGEST_INPUTS):
        parser.error(f"there is no target {target}")
    targets = options.targets or LONGEST_INPUTS
    sys.exit(sum(fuzz(options.build, target, options.seconds) for target in targets) > 0)


if __name__ == "__main__":
    main()
