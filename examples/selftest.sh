#!/bin/sh
# Shows each answer of the status gate on the example pipeline, and checks its exit code.
# FORESTALL names the binary; without it, cargo builds one.
set -eu

examples=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
failures=0

if [ -n "${FORESTALL:-}" ]; then
    run_forestall() { "$FORESTALL" "$@"; }
else
    manifest=$examples/../Cargo.toml
    cargo build --quiet --locked --manifest-path "$manifest"
    run_forestall() { cargo run --quiet --locked --manifest-path "$manifest" -- "$@"; }
fi

# expect TITLE EXIT_CODE TEXT FLAGS...
expect() {
    title=$1 wanted=$2 text=$3
    shift 3
    code=0
    run_forestall status --config "$examples/pipeline/gates.yaml" --store "$scratch/decisions.db" \
        "$@" >"$scratch/said" 2>&1 || code=$?
    if [ "$code" -eq "$wanted" ] && grep -qF -- "$text" "$scratch/said"; then
        printf 'ok    %s (exit %s)\n' "$title" "$code"
    else
        printf 'FAIL  %s (exit %s; expected %s and "%s")\n' "$title" "$code" "$wanted" "$text"
        failures=$((failures + 1))
    fi
    sed 's/^/        /' "$scratch/said"
}

expect 'allow' 0 ALLOWED --agent analyst --status ANALYSIS_COMPLETE
expect 'reject' 2 'never routes' --agent analyst --status SUCCESS
expect 'skip form' 0 ALLOWED --agent analyst --status ANALYSIS_SKIPPED
expect 'shared terminal' 0 ALLOWED --agent engineer --status PIPELINE_FAILED
expect 'exempt observer' 0 EXEMPT_OBSERVER --agent audit_log --status RECORDED
expect 'unknown agent' 0 UNKNOWN_AGENT --agent translator --status DONE
expect 'missing status' 0 NO_STATUS --agent analyst
expect 'first rejection of a run' 2 'never routes' --run selftest --agent analyst --status SUCCESS
expect 'second rejection' 2 'never routes' --run selftest --agent analyst --status DONE
expect 'escalation' 3 PIPELINE_FAILED --run selftest --agent analyst --status FINISHED

if [ "$failures" -ne 0 ]; then
    echo "$failures failed" >&2
    exit 1
fi
echo 'all passed'
